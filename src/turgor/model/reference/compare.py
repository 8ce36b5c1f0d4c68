"""Scored inputs against their reference. `predict`, `watch` and the web page all compare here."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import find_column
from turgor.core.wording import listing
from turgor.design.columns import HEADINGS, column_called, column_like
from turgor.design.design import Design
from turgor.design.names import name_key, name_keys
from turgor.model.assessment import Assessment
from turgor.model.reference import wilt
from turgor.model.reference.leaf_water import percent_of_reference
from turgor.model.reference.own_past import OwnPast
from turgor.model.reference.reference import Kind, Reference, Watered, agree, kinds_of, plant_means

# Of a control plant on one day. A live camera would bring many thousands.
_LATEST_INPUTS = 200
_NO_PERCENTAGE = (
    "it has no watered plant to be compared with, or reads too dry for an instrument that ends near 1000 nm to tell"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Setting:
    """Of which plant and time each input is."""

    plants: Sequence[str]
    """Equal for one plant, and "" for an input that names none."""
    days: Sequence[str]
    times: np.ndarray
    """In days, with the time of day as the fraction; NaN where unknown."""
    columns: pd.DataFrame
    """The user's, in which the treatment, species, genotype and site are found."""

    @classmethod
    def of(cls, design: Design) -> Self:
        plants = pd.Series("", design.table.index, "str")
        for column in design.names:
            plants += design.keys(column) + "\n"
        return cls(
            plants=plants.where(design.plants >= 0, "").tolist(),
            days=design.days.names().tolist(),
            times=design.days.times(),
            columns=design.table,
        )


def values_of(model: str, scores: np.ndarray) -> np.ndarray:
    """The one number for each input that is compared: its wilt score, or its leaf water."""
    return wilt.score_of(scores) if model == "wilt" else scores[:, 0]


def is_sound(status: np.ndarray) -> np.ndarray:
    """Whether each input can serve as a reference."""
    return (status == "ok") | (status == "uncalibrated")


class Comparer:
    """It remembers the controls and each plant's past, so inputs may come all at once or as they arrive."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._controls: dict[str, dict[tuple[Kind, Hashable], deque[float]]] = defaultdict(dict)
        """By day, and then by kind and plant."""
        self._pasts: dict[str, OwnPast] = defaultdict(OwnPast)

    def compare(self, assessment: Assessment, setting: Setting) -> Assessment:
        """With `from_reference`, and with scores that follow it. An input with no reference stays as it was."""
        changes = self.changes(values_of(self.reference.model, assessment.scores), assessment.status, setting)
        is_compared = np.isfinite(changes[:, 0])

        scores = assessment.scores.astype(float)
        if self.reference.model == "wilt":
            scores[is_compared] = wilt.class_scores_at(changes[is_compared, 0])
        # Such an instrument gives a percentage, and still no amount.
        now_usable = is_compared & (assessment.status == "uncalibrated")
        scores[now_usable] = np.nan
        reasons = np.where(assessment.status == "uncalibrated", _NO_PERCENTAGE, assessment.reasons)
        return replace(
            assessment,
            scores=scores,
            status=np.where(now_usable, "ok", assessment.status),
            reasons=np.where(now_usable, "", reasons),
            from_reference=changes,
        )

    def changes(self, values: np.ndarray, status: np.ndarray, setting: Setting) -> np.ndarray:
        """As `Assessment.from_reference`, with NaN for an input that has no reference."""
        if self.reference.source == "self":
            changes = self._against_own_past(values, status, setting)
        else:
            changes = self._against_watered(values, status, setting)
        changes[status == "invalid"] = np.nan
        return changes

    def _against_own_past(self, values: np.ndarray, status: np.ndarray, setting: Setting) -> np.ndarray:
        changes = np.full((len(values), 2), np.nan)
        usable = is_sound(status) & np.isfinite(setting.times)
        for row in np.argsort(setting.times, kind="stable").tolist():
            if usable[row]:
                past = self._pasts[setting.plants[row]]
                changes[row] = past.add(float(setting.times[row]), float(values[row])), 0
        return changes

    def _against_watered(self, values: np.ndarray, status: np.ndarray, setting: Setting) -> np.ndarray:
        kinds = kinds_of(setting.columns)
        own_plants = self._add_controls(values, status, setting, kinds)
        rows_of_case: dict[tuple[str, Kind, Hashable], list[int]] = defaultdict(list)
        for row, case in enumerate(zip(setting.days, kinds, own_plants, strict=True)):
            rows_of_case[case].append(row)

        changes = np.full((len(values), 2), np.nan)
        for (day, kind, own_plant), rows in rows_of_case.items():
            watered = self._watered(day, kind, own_plant)
            if not watered:
                continue
            if self.reference.model == "wilt":
                changes[rows, 0] = wilt.sds_above_watered(values[rows], watered)
                changes[rows, 1] = 0
            else:
                changes[rows] = percent_of_reference(values[rows], status[rows] == "uncalibrated", plant_means(watered))
        return changes

    def _add_controls(
        self, values: np.ndarray, status: np.ndarray, setting: Setting, kinds: Sequence[Kind]
    ) -> list[Hashable]:
        """Remember those among these inputs. Returns each control's plant, and None for the other inputs."""
        own_plants: list[Hashable] = [None] * len(values)
        column = _treatment_column(self.reference, setting.columns)
        if self.reference.source != "control" or column is None:
            return own_plants
        is_control = name_keys(setting.columns[column]) == name_key(self.reference.control)
        for row in np.flatnonzero(is_control.to_numpy() & is_sound(status)).tolist():
            of_day = self._controls[setting.days[row]]
            # An input that names no plant is a plant by itself.
            own_plants[row] = setting.plants[row] or len(of_day)
            of_day.setdefault((kinds[row], own_plants[row]), deque(maxlen=_LATEST_INPUTS)).append(float(values[row]))
        return own_plants

    def _watered(self, day: str, kind: Kind, own_plant: Hashable) -> Watered:
        """The values of each watered plant of that kind. A control is held against the others, so it may be dry too."""
        if self.reference.source == "data":
            return [plant.values for plant in self.reference.watered if agree(kind, plant.kind)]
        controls = self._controls[day].items()
        return [values for (other_kind, plant), values in controls if other_kind == kind and plant != own_plant]


def compare_all(reference: Reference, assessment: Assessment, design: Design) -> Assessment:
    """For inputs that are all there, and so can be refused if they lack what the comparison needs."""
    setting = Setting.of(design)
    _check_setting(reference, setting)
    return Comparer(reference).compare(assessment, setting)


def _check_setting(reference: Reference, setting: Setting) -> None:
    if reference.source == "control":
        treatments = setting.columns[require_treatment_column(reference, setting.columns)]
        if not name_keys(treatments).eq(name_key(reference.control)).any():
            names = listing([name for name in treatments.unique() if name]) or "no entries"
            raise InputError(f"The column {treatments.name!r} has {names}, and not the control. Check `control=`.")
    if reference.source == "self" and np.isnan(setting.times).all():
        raise InputError(
            "No input has a time, so a plant's own past is unknown. Give the photos a column 'datetime', or names "
            "such as 20240731_0930.jpg."
        )
    if reference.source == "data":
        species = {dict(kind).get("species") for kind in kinds_of(setting.columns)} - {None}
        if len(species) > 1 and not all("species" in dict(plant.kind) for plant in reference.watered):
            raise InputError(
                "The data holds several species, but the reference doesn't say which it is of. Give it a column "
                "'species', or take one species at a time with `where=`."
            )


def require_treatment_column(reference: Reference, columns: pd.DataFrame) -> str:
    if reference.treatment:
        return find_column(columns, reference.treatment)
    column = _treatment_column(reference, columns)
    if column is None:
        raise InputError("No column is headed as the treatment. Name the one that holds the control with `treatment=`.")
    return column


def _treatment_column(reference: Reference, columns: pd.DataFrame) -> str | None:
    if reference.treatment:
        return column_called(columns, reference.treatment)
    return column_like(columns, HEADINGS["treatment"])
