"""One row for each plant, from scored inputs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import RunningCounts
from turgor.core.progress import note, track
from turgor.core.samples import Samples, find_column
from turgor.design.choices import Choices, as_list
from turgor.design.columns import column_called
from turgor.design.design import Design, PlantDays
from turgor.design.resolve import resolve
from turgor.io.tables.stack import stack_tables
from turgor.model.assessment import Assessment, gets_prediction
from turgor.model.decisions.course import UNDATED, PlantDay, casts_doubt, course_text, current_decision, turned
from turgor.model.decisions.decision import Decision, decide
from turgor.model.decisions.doubts import with_design_options, with_reference_option
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import ScoredInputs
from turgor.model.decisions.symptoms import first_symptoms, symptoms_column, warning_cells
from turgor.model.drift import Drift
from turgor.model.manifest import Manifest
from turgor.model.reference.compare import compare_all
from turgor.model.reference.sizes import require_size_of_reference
from turgor.model.table import free_name

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class _Season:
    """The little that pooling needs of each input, so that a whole season fits in memory."""

    ids: pd.Series
    columns: pd.DataFrame
    assessment: Assessment
    sketches: np.ndarray


@dataclass(frozen=True, eq=False)
class PlantTable:
    """Makes the table of `decide`. The options are those of `Model.decide`."""

    model: Manifest
    policy: Policy
    choices: Choices
    _: KW_ONLY
    symptoms: str | None = None
    daily: bool = False
    force: bool = False
    counts: RunningCounts = field(default_factory=RunningCounts, init=False)
    """Of the inputs that `rows` has pooled or refused."""

    def check_columns(self, first: Samples) -> None:
        """Refuse an option that names a column which the first selected chunk lacks."""
        choices = self.choices.after_selection()
        columns = self._with_ids(first.columns[:1], first.ids[:1])
        resolve(columns, (), Choices(plant=choices.plant), for_decisions=True, need_days=False, quiet=True)
        for name in (choices.day, self.symptoms):
            if name:
                find_column(first.columns, name)

    def rows(self, scored: Iterable[tuple[Samples, Assessment]]) -> Iterator[Row]:
        """Plants in the order in which they first appear. Days are never pooled: the latest one decides."""
        season = self._gather(scored)
        self.policy.check_threshold(season.assessment.usable_scores)
        symptoms = symptoms_column(season.columns, self.symptoms)
        design = self._design(season.columns.drop(columns=symptoms or []), season.ids)
        onsets = None
        if symptoms and design.days.dated:
            onsets = first_symptoms(season.columns[symptoms], design)
        elif symptoms:
            note(f"No days of warning are given, because no column holds dates for {symptoms!r}. Give `day=`.")

        plant_days = design.plant_days(pool_nameless=True)
        decisions = self._decisions(season, design, plant_days)
        names = plant_days.names.to_dict("records")
        for positions in _runs(plant_days.plants):
            plant, days = plant_days.plants[positions[0]], plant_days.days[positions]
            course = [
                PlantDay(design.days.name(day) or UNDATED, decisions[position])
                for position, day in zip(positions.tolist(), days.tolist(), strict=True)
            ]
            if not design.days.dated:
                rows = [course[0].result.cells(self.policy)]
            elif self.daily:
                rows = [{"day": each.day} | each.result.cells(self.policy) for each in course]
            else:
                warning = {} if onsets is None else warning_cells(course, days, onsets[plant], design.days)
                rows = [self._course_row(course, warning)]
            for row in rows:
                yield {free_name(column, row): name for column, name in names[positions[0]].items()} | row

    def _gather(self, scored: Iterable[tuple[Samples, Assessment]]) -> _Season:
        ids, tables, assessments, sketches = [], [], [], []
        for samples, assessment in scored:
            require_size_of_reference(self.policy.reference, samples)
            ids.append(pd.Series(samples.ids, dtype="str"))
            tables.append(samples.columns)
            assessments.append(assessment)
            sketches.append(self.model.modality.sketches(samples.inputs))
        return _Season(
            ids=pd.concat(ids, ignore_index=True),
            columns=stack_tables(tables),
            assessment=Assessment.stack(assessments, self.model.width),
            sketches=np.concatenate(sketches),
        )

    def _with_ids(self, columns: pd.DataFrame, ids: Sequence[str]) -> pd.DataFrame:
        """`by="id"` or `by="file"` says that each input is another plant, though photos have no such column."""
        for name in as_list(self.choices.plant):
            if name.casefold() in ("id", "file") and not column_called(columns, name):
                return columns.assign(**{name: pd.Series(ids, columns.index, "str")})
        return columns

    def _design(self, columns: pd.DataFrame, ids: pd.Series) -> Design:
        design = resolve(
            self._with_ids(columns, ids.array), ids.array, self.choices.after_selection(), for_decisions=True
        )
        if design.plant_column is None:
            raise InputError(
                "No column plainly names the plants. Name one with `by=`, or give `plant_pattern=`. "
                "If each input is another plant, give `by='id'`."
            )
        design.days.require_order()
        return design

    def _decisions(self, season: _Season, design: Design, plant_days: PlantDays) -> list[Decision]:
        """One for each plant-day."""
        assessment = season.assessment
        if self.policy.reference and self.policy.has_reference:
            assessment = compare_all(self.policy.reference, assessment, design)
        self.counts.add(season.ids.array, gets_prediction(assessment.status, self.force), assessment.reasons)
        drift, distances = _drift(assessment.distances, design.days.numbers)
        inputs = ScoredInputs(
            scores=assessment.scores,
            status=assessment.status,
            views=self._views(replace(season, assessment=assessment), plant_days.of_row),
            in_training=assessment.in_training,
            drift=drift,
            distances=distances,
            from_reference=assessment.from_reference if self.policy.has_reference else None,
            columns=design.others,
        )
        decisions = decide(self.policy, plant_days.of_row, inputs, self.force)
        for position, decision in enumerate(decisions):
            if plant_days.plants[position] < 0:
                decisions[position] = decision.nameless()
            elif decision.doubt == "dry_inputs":
                example_id = season.ids.iloc[plant_days.first_rows[position]]
                decisions[position] = replace(decision, reason=with_design_options(decision.reason, example_id))
            elif decision.doubt == "no_reference":
                decisions[position] = replace(decision, reason=with_reference_option(decision.reason))
        # The pot was moved, or each bench has its own plant 1 and was read on another day.
        doubted = [
            position
            for position in _changes_of_place(design, plant_days)
            if decisions[position].decision == "wait" and casts_doubt(decisions[position - 1], decisions[position])
        ]
        for position in doubted:
            decisions[position] = decisions[position].doubted("moved")
        return decisions

    def _views(self, season: _Season, groups: np.ndarray) -> np.ndarray:
        """A number for each input, equal for the near-identical ones of a group."""
        pooled_rows = np.flatnonzero(gets_prediction(season.assessment.status, self.force))
        by_group = pooled_rows[np.argsort(groups[pooled_rows], kind="stable")]
        modality = self.model.modality
        views = np.zeros(len(groups), dtype=int)
        for positions in track(_runs(groups[by_group]), "Pooling"):
            rows = by_group[positions]
            views[rows] = modality.views(season.sketches[rows])
        return views

    def _course_row(self, course: list[PlantDay], warning: Row) -> Row:
        row = current_decision(course).cells(self.policy)
        row["day"] = course[-1].day
        row["turned"] = turned(course) or ""
        row |= warning
        row["course"] = course_text(course)
        return row


def _changes_of_place(design: Design, plant_days: PlantDays) -> list[int]:
    """The plant-days in another tray, batch or treatment than the plant's day before. A blank cell is no change."""
    changed = np.zeros(len(plant_days), bool)
    for column in design.columns("tray", "batch", "treatment"):
        keys = design.keys(column)
        places = keys.mask(keys == "").groupby(plant_days.of_row).first()
        before = places.groupby(plant_days.plants).shift()
        changed |= (places.notna() & before.notna() & (places != before)).to_numpy()
    return np.flatnonzero(changed).tolist()


def _runs(values: np.ndarray) -> list[np.ndarray]:
    """The positions of each run of equal neighbours."""
    return np.split(np.arange(len(values)), np.flatnonzero(np.diff(values)) + 1)


def _drift(distances: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`drift` and `distances` as in ScoredInputs. An input has drifted if the whole batch or its day has."""
    whole = Drift.of(distances)
    reasons = np.full(len(days), "", dtype=object)
    bounded = np.empty(len(days))
    for rows in pd.Series(days).groupby(days, dropna=False).indices.values():
        of_day = Drift.of(distances[rows])
        reasons[rows] = whole.reason or of_day.reason
        bounded[rows] = (of_day if of_day.found else whole).bounded(distances[rows])
    return reasons, bounded
