"""What the user has said about the watered plants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from turgor.design.columns import HEADINGS, Role, column_like, key_for
from turgor.design.names import name_keys

Kind = tuple[tuple[str, str], ...]
"""Pairs of a role and a name. A plant is compared only with watered ones that agree with it in these."""
Watered = Sequence[Sequence[float]]
"""The values of each watered plant."""
Rectangle = tuple[tuple[int, int, int, int], tuple[int, int]]
"""A region's box, and the width and height of the photo that it was cut from."""
_KIND_ROLES: tuple[Role, ...] = ("species", "genotype", "site")


@dataclass(frozen=True)
class WateredPlant:
    kind: Kind
    values: tuple[float, ...]
    """The wilt score or the leaf water of each of its inputs."""


@dataclass(frozen=True)
class Reference:
    """The web page's history stores it with the model, so it holds scores and no inputs."""

    model: str
    """The ready-made model that it is for."""
    source: Literal["none", "data", "control", "self"] = "none"
    watered: tuple[WateredPlant, ...] = ()
    """For `data`."""
    control: str = ""
    treatment: str | None = None
    """The column that holds `control`. None for the one whose heading says so."""
    rectangles: tuple[Rectangle, ...] = ()
    """For `data` that was cut by a table of regions."""


def plant_means(watered: Watered) -> np.ndarray:
    return np.array([sum(of_plant) / len(of_plant) for of_plant in watered])


def kinds_of(columns: pd.DataFrame) -> list[Kind]:
    """For each row, whichever of its species, genotype and site it names."""
    named: list[list[tuple[str, str]]] = [[] for _ in range(len(columns))]
    for role in _KIND_ROLES:
        column = column_like(columns, HEADINGS[role])
        if column is None:
            continue
        for pairs, key in zip(named, name_keys(columns[column], key_for(role)), strict=True):
            if key:
                pairs.append((role, key))
    return [tuple(pairs) for pairs in named]


def agree(first: Kind, second: Kind) -> bool:
    """What only one of them names doesn't count."""
    names = dict(first)
    return all(names.get(role, name) == name for role, name in second)
