"""The experimental unit: what was given a treatment by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from turgor.design.columns import circumstance_of, group_noun, is_room, role_of
from turgor.design.design import Design
from turgor.steps.trial.layout import Layout

MAIN_PLOT = "main plot"
"""All the plots of one replicate and treatment, as in a split-plot design."""


@dataclass(frozen=True, eq=False)
class Units:
    of_plant: pd.Series
    """An integer for each plant."""
    plant_noun: str
    columns: tuple[str, ...] = ()
    """Those that name the units, from the outside in. None, where the plant is the unit."""

    @property
    def noun(self) -> str:
        if not self.columns:
            return self.plant_noun
        if role_of(self.columns[-1]) in ("block", "replicate"):
            return MAIN_PLOT if self.plant_noun == "plot" else "plot"
        return group_noun(self.columns[-1])


@dataclass(frozen=True, eq=False)
class Factor:
    """What a comparison is adjusted for, such as the blocks."""

    of_plant: pd.Series
    """An integer for each plant."""
    columns: tuple[str, ...] = ()
    """Those that together name its levels. None, where it has only one."""


def plant_traits(design: Design) -> pd.DataFrame:
    """A row per plant, with its first entry in each column in which most plants keep one entry."""
    traits = {}
    for name in design.table.select_dtypes("str"):
        keys = design.keys(name)
        by_plant = keys.where(keys != "").groupby(design.plants)
        entries = by_plant.nunique()
        if (entries == 1).sum() > (entries > 1).sum():
            traits[name] = by_plant.first().fillna("")
    return pd.DataFrame(traits, np.unique(design.plants), dtype="str")


def find_units(
    design: Design, traits: pd.DataFrame, layout: Layout, arms: pd.Series, trays: Sequence[str] | None
) -> Units:
    """The coarsest units that the design states.

    Args:
        design: For the columns' roles.
        traits: Of `plant_traits`.
        layout: For the blocks, whose plants of one treatment are one plot.
        arms: The treatment of each plant that is to be compared.
        trays: The columns that the user named for the units. None to go by the headings.
    """
    traits = traits.loc[arms.index]
    found = [Units(pd.Series(np.arange(len(arms)), arms.index), design.plant_noun)]
    if trays is None:
        found += [_units(design, traits, arms, columns) for columns in _stated_units(design, traits, layout, arms)]
    elif trays:
        found.append(_units(design, traits, arms, tuple(trays)))
    return min(found, key=lambda units: units.of_plant.nunique())


def find_blocks(design: Design, traits: pd.DataFrame, layout: Layout, arms: pd.Series, units: Units) -> Factor:
    """The sites, blocks and trays that hold whole units of both treatments. `arms` has only those two."""
    traits = traits.loc[arms.index]
    trays = [name for name in design.columns("tray") if name in traits]
    found = Factor(pd.Series(0, arms.index))
    for name in dict.fromkeys([*layout.sites, *layout.blocks, *trays]):
        levels = traits.groupby([*found.columns, name]).ngroup()
        holds_units = levels.groupby(units.of_plant[arms.index]).nunique().max() == 1
        is_mixed = arms.groupby(levels).transform("nunique") > 1
        # A tray is a block only where the treatments mostly share them.
        holds_both = is_mixed.mean() > 0.5 if name in trays and name not in layout.sites else is_mixed.any()
        if holds_units and holds_both and levels.nunique() > found.of_plant.nunique():
            found = Factor(levels, (*found.columns, name))
    return found


def find_genotypes(design: Design, traits: pd.DataFrame, arms: pd.Series) -> Factor:
    """With the species. Those that are each in one treatment are units instead."""
    traits = traits.loc[arms.index]
    found = Factor(pd.Series(0, arms.index))
    for name in (design.column("species"), design.column("genotype")):
        if name is None or name not in traits or name == design.column("treatment"):
            continue
        levels = traits.groupby([*found.columns, name]).ngroup()
        if levels.nunique() > found.of_plant.nunique() and arms.groupby(levels).nunique().max() > 1:
            found = Factor(levels, (*found.columns, name))
    return found


def unknown_nested_columns(design: Design, traits: pd.DataFrame, groups: pd.Series) -> list[str]:
    """Columns with no role whose levels each hold one treatment. They may name trays, or be results."""
    found = []
    for name, levels in traits.loc[groups.index].items():
        kind = circumstance_of(name)
        if design.role_of(name) or kind == "stress" or not _is_nested(levels, groups):
            continue
        only_renames_the_treatment = levels.nunique() == groups.nunique() and kind != "place"
        shared = levels[levels != ""].duplicated(keep=False)
        if not only_renames_the_treatment and shared.sum() > len(levels) / 2:
            found.append(name)
    return found


def _stated_units(design: Design, traits: pd.DataFrame, layout: Layout, groups: pd.Series) -> Iterator[tuple[str, ...]]:
    if layout.blocks and traits[layout.blocks[0]].nunique() > 1:
        yield (*layout.sites, layout.blocks[0])
    stated = [name for name in traits if design.role_of(name) not in (None, "plant", "day", "treatment")]
    blocks = [name for name in design.columns("site", "block") if name in traits]
    for name in stated:
        levels = traits[name]
        if design.role_of(name) in ("plot", "tray") and not is_room(name):
            # Tray 1 of one block is not tray 1 of the next, and need not be tray 1 of the other treatment.
            outer = [block for block in blocks if _recurs(levels, traits[block])]
            if levels[levels != ""].nunique() > 1:
                yield (*outer, name)
        elif _is_nested(levels, groups):
            yield (name,)


def _units(design: Design, traits: pd.DataFrame, groups: pd.Series, columns: tuple[str, ...]) -> Units:
    places = [traits[name] for name in columns]
    # A plant whose tray is unknown shares none.
    alone = pd.Series(np.arange(len(groups)), groups.index).where(places[-1] == "", -1)
    return Units(groups.groupby([groups, alone, *places]).ngroup(), design.plant_noun, columns)


def _is_nested(levels: pd.Series, groups: pd.Series) -> bool:
    """Whether each level holds plants of one group only."""
    known = levels != ""
    return bool(known.any() and groups[known].groupby(levels[known]).nunique().max() == 1)


def _recurs(trays: pd.Series, blocks: pd.Series) -> bool:
    """Whether one tray's name is in several blocks, though the blocks don't simply lie within the trays."""
    return not _is_nested(trays, blocks) and not _is_nested(blocks, trays)
