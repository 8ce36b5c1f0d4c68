"""A reproduction's result: plain JSON values, ready for the terminal or a page."""

from typing import Any, TypedDict

Figures = dict[str, Any]
"""What one run measured."""

PROTOCOLS = {"paper": "the paper's protocol", "ours": "our protocol"}


class Table(TypedDict):
    title: str
    rows: list[list[str]]
    """The first is the header."""


class Curve(TypedDict):
    title: str
    points: list[dict[str, float]]
    """One per epoch: epoch, train_loss, train_accuracy, validation_loss, validation_accuracy."""


class Result(TypedDict):
    title: str
    notes: list[str]
    """To be read first: what was run, and on what."""
    tables: list[Table]
    causes: list[str]
    """What lies behind each difference between the columns."""
    curves: list[Curve]
    runs: list[Figures]
    """The unrounded figures behind the tables."""
