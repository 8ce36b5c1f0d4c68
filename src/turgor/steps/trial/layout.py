"""How a trial was laid out: each plant's treatment, the days before it began, and what was watered together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from turgor.audit.circumstances import role_of
from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS
from turgor.core.progress import note
from turgor.core.wording import counted, listing
from turgor.design.columns import BLOCK, column_like, group_noun
from turgor.design.names import name_key, name_keys
from turgor.io.pooling import factor_columns

_CONTROL = re.compile(r"controls?|ctrl|ctl|ck|(well|fully)?(watered|irrigated)|ww|wet|normal")
_KINSHIP = ("species", "genotype", "cultivar", "variety", "accession")
_TRAYS = ("(tray|plot|subplot|bench|plate|pot|tank|(growth)?(chamber|cabinet))(id|no|nr|num|number|name)?",)
_MOSTLY = 0.8
_BY_CHANCE = 0.02


def spelt_alike(cells: pd.Series) -> pd.Series:
    """With `Dry` and `dry ` both written as the first of them, and "" for a blank."""
    keys = name_keys(cells)
    return cells.str.strip().groupby(keys).transform("first").where(~keys.isin(BLANKS[:6]), "")


def control_among(labels: pd.Series, given: str | None) -> str | None:
    """The control as the column writes it. If none is given, the one treatment whose name says so."""
    names = [name for name in labels.unique() if name]
    if given is None:
        found = [name for name in names if _CONTROL.fullmatch(re.sub(r"[\W_]", "", name.casefold()))]
        if len(found) == 1:
            note(f"{found[0]!r} is taken as the control. To use another, give `control=`.")
        return found[0] if len(found) == 1 else None
    found = [name for name in names if name_key(name) == name_key(given)]
    if not found or len(names) < 2:
        raise InputError(
            f"The column {labels.name!r} has {listing(names) or 'no entries'}. It needs the control ({given!r}) and at "
            "least one other treatment. Check `control=`."
        )
    return found[0]


def arms(cells: pd.DataFrame, control: str | None) -> tuple[pd.Series, float]:
    """Each plant-day's arm of the trial, and the first day with more than one `label`, if the arms split only then.

    A plant belongs to its treatment for the whole trial: also while it was still watered, and after rewatering.
    """
    labelled = cells[cells["label"] != ""].sort_values("day", kind="stable")
    split = labelled["day"][labelled.groupby("day")["label"].transform("nunique") > 1].min()
    if np.isnan(split):
        return cells["label"], -np.inf
    since = labelled[labelled["day"] >= split]
    treated = since[since["label"] != control]
    arm = treated.groupby("plant")["label"].first()
    # Plants that began alike and then went different ways, as when half are rewatered, are two arms.
    forks = treated["label"].groupby([treated["plant"].map(arm), treated["day"]]).nunique().groupby(level=0).max() > 1
    if forks.any():
        forked = treated[treated["plant"].map(arm).map(forks)]
        arm.update(forked.groupby("plant")["label"].unique().map(", then ".join))
    arm = arm.combine_first(since.groupby("plant")["label"].first())
    earlier = cells[cells["day"] < split]
    started = earlier["plant"].map(arm).nunique() > 1
    if not started:
        arm = arm.combine_first(labelled.groupby("plant")["label"].first())
    if changed := int((since.groupby("plant")["label"].nunique() > 1).sum()):
        note(f"The treatment of {counted(changed, 'plant')} changes. Each counts as treated throughout.")
    return cells["plant"].map(arm).fillna(""), split if started else -np.inf


@dataclass(frozen=True, eq=False)
class Units:
    """What got a treatment by itself: a plant, or a tray of them."""

    of_plant: pd.Series
    columns: tuple[str, ...] = ()
    """Those that name the trays. None, where the plant is the unit."""

    @property
    def noun(self) -> str:
        return group_noun(self.columns[-1]) if self.columns else "plant"


def units(traits: pd.DataFrame, groups: pd.Series, given: Sequence[str] | None = None) -> Units:
    """The coarsest grouping of plants that follows their `groups`, or the one `given`. Each has a row per plant."""
    found = [Units(pd.Series(np.arange(len(groups)), groups.index))]
    for columns in _shared_places(traits, groups) if given is None else filter(None, [tuple(given)]):
        places = traits[list(columns)]
        # A plant whose tray is unknown shares none.
        alone = pd.Series(np.arange(len(groups)), groups.index).where(places.eq("").any(axis=1), -1)
        found.append(Units(groups.groupby([groups, alone, *(places[name] for name in places)]).ngroup(), columns))
    return min(found, key=lambda each: each.of_plant.nunique())


def is_tray(heading: str) -> bool:
    return column_like([heading], _TRAYS) is not None


def renumbered_trays(traits: pd.DataFrame, groups: pd.Series, typical: pd.DataFrame) -> str | None:
    """A column in which tray 1 of one treatment is not tray 1 of another, going by the plants' `typical` values.

    Plants that really share a tray share its effect, whatever their treatment. Trays of one name alone don't.
    """
    for name in filter(is_tray, traits):
        chances = []
        for _, values in typical.dropna(axis="columns", how="all").items():
            y = values.dropna()
            trays, arm = traits[name][y.index], groups[y.index]
            cells = y.groupby([trays, arm])
            shared = np.column_stack([pd.get_dummies(trays), pd.get_dummies(arm)]).astype(float)
            fit, _, rank, _ = np.linalg.lstsq(shared, y.to_numpy())
            between = np.square(cells.transform("mean") - shared @ fit).sum(), cells.ngroups - rank
            within = np.square(y - cells.transform("mean")).sum(), len(y) - cells.ngroups
            if between[1] and within[0] > 0:
                chances.append(fdtrc(between[1], within[1], between[0] / between[1] * within[1] / within[0]))
        if chances and min(chances) * len(chances) < _BY_CHANCE:
            return name
    return None


def plant_traits(others: pd.DataFrame, plants: np.ndarray) -> pd.DataFrame:
    """A row per plant, with the columns that could group plants and that stay the same for nearly every one."""
    traits = {}
    for name in factor_columns(others):
        keys = name_keys(others[name])
        by_plant = keys.where(keys != "").groupby(plants)
        if (by_plant.nunique() == 1).mean() >= _MOSTLY:
            traits[name] = by_plant.first().fillna("")
    return pd.DataFrame(traits, np.unique(plants), dtype="str")


def _shared_places(traits: pd.DataFrame, groups: pd.Series) -> Iterator[tuple[str, ...]]:
    block = column_like(traits, BLOCK)
    for name in traits:
        places, columns = traits[name], [name]
        known = role_of(name) == "place" or group_noun(name) in _KINSHIP
        # Tray 1 of one block is not tray 1 of the next.
        if block and is_tray(name) and traits[block].groupby(places).nunique().median() > 1:
            places, columns = traits[block] + "\n" + places, [block, name]
        if not _holds_one_each(places.where(traits[name] != ""), groups):
            continue
        # An unknown heading may only spell the treatment otherwise, or join it to the genotype.
        if known or (role_of(name) == "unknown" and not _only_spells(places, groups, traits.drop(columns=name))):
            yield tuple(columns)


def _holds_one_each(places: pd.Series, groups: pd.Series) -> bool:
    """Whether most plants share their place, and nearly always with their own group alone."""
    shared = groups.groupby(places).transform("size") > 1
    return bool(shared.mean() >= 0.5 and (groups.groupby(places).transform("nunique")[shared] == 1).mean() >= _MOSTLY)


def _only_spells(places: pd.Series, groups: pd.Series, others: pd.DataFrame) -> bool:
    if places.groupby(groups).nunique().min() < 2:
        return True
    kin = [name for name in others if group_noun(name) in _KINSHIP]
    return any(places.groupby([groups, others[name]]).nunique().max() == 1 for name in kin)
