"""Where each plant stands: its site, its blocks, and its row and column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import find_column
from turgor.core.wording import counted
from turgor.design.choices import Choices, as_list
from turgor.design.columns import is_room
from turgor.design.design import Design


@dataclass(frozen=True)
class Layout:
    """The user's columns. One that has a single level is left out, since a single block is no block."""

    sites: tuple[str, ...]
    """Together they name an environment, as a site and a year do. A greenhouse or a chamber is one too."""
    blocks: tuple[str, ...]
    """From the outside in, as replicates and the incomplete blocks within them. Names may start afresh in each."""
    row: str | None
    column: str | None


def find_layout(
    design: Design, traits: pd.DataFrame, choices: Choices, apart: Sequence[str], measured: np.ndarray
) -> Layout:
    """The columns that say where the plants stand.

    Args:
        design: For the columns' roles.
        traits: Of `plant_traits`.
        choices: The user's options.
        apart: The columns that are ranked or analysed apart, and so are no places.
        measured: The plants that have any value. Others, such as borders, need no place.
    """

    def varying(names: Sequence[str]) -> list[str]:
        known = [name for name in dict.fromkeys(names) if name in traits and name not in apart]
        return [name for name in known if traits[name][traits[name] != ""].nunique() > 1]

    rooms = [name for name in design.columns("tray") if is_room(name)]
    sites = varying(given_columns(design, choices.site) or [*design.columns("site", "year", "batch"), *rooms])
    blocks = varying(given_columns(design, choices.block))
    replicates = []
    if not choices.block:
        replicates, blocks = varying(design.columns("replicate"))[:1], varying(design.columns("block"))[:1]
    parts = [name for name in [*given_columns(design, choices.within), *design.columns("treatment")] if name in traits]
    is_named = traits.filter(apart).ne("").all(axis=1)
    analysed = traits[is_named & traits.index.isin(measured)]
    for position, name in enumerate([*sites, *replicates, *blocks]):
        _refuse_gaps(design, analysed, name, [*parts, *sites[:position]])
    if replicates:
        groups = [name for name in [*sites, *apart, *design.columns("treatment", "genotype")] if name in traits]
        if blocks and _counts_plants(traits, [*groups, *replicates], blocks[0]):
            note(
                f"{replicates[0]!r} is taken to number the plants of a plot, since its blocks repeat the same entries. "
                "If they are of several treatments or seasons, name that column with `treatment=` or `site=`."
            )
        else:
            blocks = replicates + blocks
    rows, columns = varying(design.columns("row")), varying(design.columns("column"))
    return Layout(tuple(sites), tuple(blocks), row=rows[0] if rows else None, column=columns[0] if columns else None)


def given_columns(design: Design, given: str | Sequence[str] | None) -> list[str]:
    """The columns that an option such as `block="rep,block"` names, spelt as in the table."""
    return [find_column(design.table, name) for name in as_list(given, list(design.table))]


def _refuse_gaps(design: Design, traits: pd.DataFrame, column: str, outer: list[str]) -> None:
    """The blanks would be one more block. A whole site or treatment may do without, so `outer` names those."""
    is_filled = traits[column] != ""
    parts = traits.groupby(list(dict.fromkeys(outer))).ngroup() if outer else pd.Series(0, traits.index)
    is_gap = ~is_filled & is_filled.groupby(parts).transform("any")
    if is_gap.any():
        first = design.name_of(is_gap.idxmax())
        raise InputError(
            f"The column {column!r} is blank for {counted(int(is_gap.sum()), design.plant_noun)}, such as {first!r}. "
            "Fill it in, also where it is the same as in the row above, or leave those rows out with `where=`."
        )


def _counts_plants(traits: pd.DataFrame, group_and_replicate: list[str], block: str) -> bool:
    """A replicate that holds blocks has each genotype in one. One that numbers a plot's plants has it in all."""
    blocks_of_each = traits.groupby(list(dict.fromkeys(group_and_replicate)))[block].nunique()
    return bool(blocks_of_each.median() > 1)
