"""A reproduction: its runs, which are cached so that an interrupted one carries on, and what comes of them."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import pandas as pd

from turgor.core.files import atomic_path, cache_folder, file_digest
from turgor.core.result import Result, figure_of
from turgor.core.task import Options
from turgor.design.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = dict[str, Any]
"""What one run measured, as JSON values."""

PROTOCOLS = {"paper": "the paper's protocol", "ours": "our protocol"}


class TitledRows(TypedDict):
    title: str
    rows: list[list[str]]
    """The first is the header."""


class LearningCurve(TypedDict):
    title: str
    points: list[dict[str, float]]
    """One per epoch: epoch, train_loss, train_accuracy, validation_loss, validation_accuracy."""


@dataclass(frozen=True, repr=False)
class Reproduction(Result):
    """A paper's experiments under its own protocol and under ours."""

    paper: Literal["tomato", "peach"]
    title: str
    notes: list[str]
    """To be read first: what was run, and on what."""
    tables: list[TitledRows]
    causes: list[str]
    """What lies behind each difference between the columns."""
    curves: list[LearningCurve]
    runs: list[Figures]
    """The unrounded figures behind the tables."""

    def __repr__(self) -> str:
        return f"<turgor.Reproduction of {self.title}, in {len(self.runs)} runs>"

    def to_frame(self, table: int = 0) -> pd.DataFrame:
        """One of `tables`, as it is printed. The first sets the protocols side by side."""
        header, *rows = self.tables[table]["rows"]
        return pd.DataFrame(rows, columns=header)

    def plot(self) -> "Figure":
        """Each method's test accuracy under both protocols."""
        return figure_of(self)


@dataclass
class Runs:
    fresh: bool = False
    """Whether to run again what was finished before."""
    finished: list[Figures] = field(default_factory=list)
    reused: int = 0

    def add(self, labels: Figures, data: str, options: Options, work: Callable[[], Figures]) -> None:
        """Add `labels` and the result of `work`, which must depend only on the labels, the data and the options."""
        weights = file_digest(options.weights) if options.weights else None
        key = hashlib.sha256(repr((version("turgor"), labels, data, options, weights)).encode()).hexdigest()
        path = cache_folder("reproduce") / f"{key[:32]}.json"
        figures = None
        if not self.fresh:
            with suppress(OSError, ValueError):  # a run that is missing or damaged is made again
                figures = json.loads(path.read_bytes())
        if isinstance(figures, dict) and _has_labels(figures, labels):
            self.reused += 1
        else:
            text = json.dumps(labels | work(), default=asdict)
            with atomic_path(path) as draft:
                draft.write_text(text, encoding="utf-8")
            figures = json.loads(text)
        self.finished.append(figures)

    def find(self, **labels: object) -> list[Figures]:
        return [run for run in self.finished if _has_labels(run, labels)]

    def without_curves(self) -> list[Figures]:
        return [{name: value for name, value in run.items() if name != "curves"} for run in self.finished]

    def notes(self) -> list[str]:
        if not self.reused:
            return []
        return [f"{self.reused} of {len(self.finished)} runs were finished earlier. Give `fresh=True` to repeat them."]


def fingerprint(study: Study) -> str:
    """Differs whenever the inputs, the labels, the plants or what is stated of them do."""
    described = (study.sha256, study.target, study.group, study.independent_rows)
    return hashlib.sha256(study.named.tobytes() + repr(described).encode()).hexdigest()


def _has_labels(run: Figures, labels: Figures) -> bool:
    return all(name in run and run[name] == value for name, value in labels.items())
