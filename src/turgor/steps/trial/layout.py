"""Where each plant stands: its site, its blocks, and its row and column."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from turgor.core.samples import find_column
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


def find_layout(design: Design, traits: pd.DataFrame, choices: Choices, apart: Sequence[str]) -> Layout:
    """`traits` are those of `plant_traits`. The columns `apart` are ranked or analysed apart, and so are no places."""

    def varying(names: Sequence[str]) -> list[str]:
        known = [name for name in dict.fromkeys(names) if name in traits and name not in apart]
        return [name for name in known if traits[name][traits[name] != ""].nunique() > 1]

    rooms = [name for name in design.columns("tray") if is_room(name)]
    sites = varying(given_columns(design, choices.site) or [*design.columns("site", "year", "batch"), *rooms])
    blocks = varying(given_columns(design, choices.block))
    if not choices.block:
        replicates, blocks = varying(design.columns("replicate"))[:1], varying(design.columns("block"))[:1]
        groups = [name for name in [*sites, *apart, *design.columns("treatment", "genotype")] if name in traits]
        if replicates and not (blocks and _counts_plants(traits, [*groups, *replicates], blocks[0])):
            blocks = replicates + blocks
    rows, columns = varying(design.columns("row")), varying(design.columns("column"))
    return Layout(tuple(sites), tuple(blocks), row=rows[0] if rows else None, column=columns[0] if columns else None)


def given_columns(design: Design, given: str | Sequence[str] | None) -> list[str]:
    """The columns that an option such as `block="rep,block"` names, spelt as in the table."""
    return [find_column(design.table, name) for name in as_list(given, list(design.table))]


def _counts_plants(traits: pd.DataFrame, group_and_replicate: list[str], block: str) -> bool:
    """A replicate that holds blocks has each genotype in one. One that numbers a plot's plants has it in all."""
    blocks_of_each = traits.groupby(list(dict.fromkeys(group_and_replicate)))[block].nunique()
    return bool(blocks_of_each.median() > 1)
