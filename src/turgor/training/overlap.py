"""Recognising a model's training plants in data that it is tested on, or adapted with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from turgor.core.finding import Finding
from turgor.core.wording import counted, plural
from turgor.design.columns import column_called, group_noun
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.model.seen import SEEN_NAMES
from turgor.stats.evaluation import SKILL_LEVEL, Evaluation, Scored
from turgor.stats.skill import p_value_of_changes
from turgor.stats.summary import MIN_PLANTS
from turgor.training.plants import name_digests
from turgor.training.provenance import is_later

_SUSPICIOUS_RISE = 0.5


@dataclass(frozen=True, eq=False)
class Overlap:
    """Each array has a flag for each of the study's rows."""

    study: Study
    training_input: np.ndarray
    """The model was fitted on this very input."""
    training_plant: np.ndarray
    """It was fitted on some input of this plant."""
    training_name: np.ndarray
    """Only the plant's name is that of a training plant."""
    later: np.ndarray
    """It is of a training plant by either sign, but of a later day than all the training data."""

    @classmethod
    def of(cls, model: Model, study: Study, training_input: np.ndarray, new_plants: bool) -> Self:
        training_plant = np.isin(study.plants, study.plants[training_input])
        training_name = np.zeros_like(training_plant)
        column = _comparable_column(model, study)
        if column and not new_plants:
            seen = model.has_seen(name_digests(study.samples.columns[column]), SEEN_NAMES)
            training_name = np.isin(study.plants, study.plants[seen]) & ~training_plant
        is_later_day = is_later(study.samples.design.days, model.provenance.last_day)
        later = (training_plant | training_name) & is_later_day & ~training_input
        return cls(study, training_input, training_plant, training_name, later)

    def rows_to_score(self, scorable: np.ndarray) -> np.ndarray:
        """New plants, joined by training plants on later days where those are more.

        Other rows of training plants are no test, and are scored only where there is nothing else.
        """
        of_other_plants = scorable & ~self.training_plant
        with_new_names = of_other_plants & ~self.training_name
        new_plants = len(np.unique(self.study.plants[with_new_names]))
        returning_plants = len(np.unique(self.study.plants[scorable & self.later]))
        if new_plants >= max(MIN_PLANTS, returning_plants):
            return np.flatnonzero(with_new_names)
        if returning_plants:
            return np.flatnonzero(with_new_names | (scorable & self.later))
        if of_other_plants.any():
            return np.flatnonzero(of_other_plants)
        new_inputs = scorable & ~self.training_input
        return np.flatnonzero(new_inputs if new_inputs.any() else scorable)

    def findings(self, scored_rows: np.ndarray) -> Iterator[Finding]:
        """Each is serious if such plants are among the scored rows."""
        study = self.study
        noun = group_noun(study.group)
        if self.later[scored_rows].any():
            yield from self._earlier_rows()
            return
        rows = int(self.training_plant.sum())
        if self.training_plant[scored_rows].any():
            message = (
                f"The model was trained on these very {plural(noun)}, so this score says nothing about new plants."
            )
            yield Finding("training_data", "serious", message, "Evaluate on other plants.", {"rows": rows})
            return
        if rows:
            message = (
                f"{rows} of {len(study.y)} inputs are training data or of its {plural(noun)}, and are in no score."
            )
            remedy = "Check that the other rows are of other plants."
            yield Finding("training_data", "warning", message, remedy, {"rows": rows})

        plants = len(np.unique(study.plants[self.training_name]))
        if plants:
            fact = f"{plants} of the {counted(study.plant_count, noun)} have a name from training"
            remedy = "If they are other plants that reuse the names, give `new_plants=True`."
            if self.training_name[scored_rows].any():
                message = f"{fact}, so the model may only be recognising them."
                yield Finding("training_names", "serious", message, remedy, {"plants": plants})
            else:
                yield Finding("training_names", "warning", f"{fact}, and are in no score.", remedy, {"plants": plants})

    def _earlier_rows(self) -> Iterator[Finding]:
        rows = int(np.sum((self.training_plant | self.training_name) & ~self.later))
        if rows:
            message = (
                f"{rows} of {len(self.later)} inputs are of training {plural(group_noun(self.study.group))} "
                "and of no later day than the training data, and are in no score."
            )
            yield Finding("training_data", "warning", message, "Check their dates.", {"rows": rows})


def recognised_plants(model: Model, scored: Scored, evaluation: Evaluation) -> Iterator[Finding]:
    """On later dates, a model that only tells its plants apart is right for as long as their labels stay the same."""
    if not evaluation.skill or _follows_more_than_names(model.validation) or p_value_of_changes(scored) <= SKILL_LEVEL:
        return
    message = (
        "The model may only be recognising its training plants. It showed no skill on new plants, and it doesn't "
        "follow each plant's changes from date to date."
    )
    remedy = "Measure other plants, or these plants both wet and dry."
    yield Finding("training_plants", "serious", message, remedy, {"score": round(evaluation.score.value, 3)})


def _follows_more_than_names(earlier: Evaluation | None) -> bool:
    """Whether predictions followed the labels of new plants. They may have where one wild input ruined the score."""
    if earlier is None or earlier.same_plants:
        return False
    if earlier.later_dates or earlier.p_value is None:
        return earlier.skill
    return earlier.p_value <= SKILL_LEVEL


def too_good_for_new_plants(model: Model, study: Study, evaluation: Evaluation) -> Iterator[Finding]:
    """Training plants that were renamed, or never named, give themselves away by a score that new ones didn't get."""
    training = model.validation
    if training is None or not evaluation.skill:
        return
    before, now = training.score, evaluation.metrics[training.headline]
    if _comparable_column(model, study):
        # Names that differ speak for new plants, so it takes a large rise from no skill.
        suspect = not training.skill and now.value - max(before.value, 0) >= _SUSPICIOUS_RISE
    else:
        suspect = not training.skill or now.low > before.high
    if not suspect:
        return
    if training.same_plants:
        message = (
            "These may be the training plants again: no names tell them apart, and the model has no score on new "
            "plants to compare with."
        )
    else:
        in_training = f"{before}" if training.skill else f"{before} and no skill"
        message = (
            "These may be the training plants again, as they score better than held-out plants did. "
            f"They get {now.value:.2f}, against {in_training} in training."
        )
    remedy = "If you know that they are other plants, give `new_plants=True`."
    evidence = {"score": round(now.value, 3), "in_training": round(before.value, 3)}
    yield Finding("training_plants", "serious", message, remedy, evidence)


def _comparable_column(model: Model, study: Study) -> str | None:
    """The column whose names can be compared with those of training: trays' names say nothing about plants'."""
    in_training = model.provenance.group
    if not in_training:
        return None
    same_heading = column_called(study.samples.columns, in_training)
    if same_heading:
        return same_heading
    # `group` is the noun for a heading that could mean anything.
    nouns = {group_noun(in_training), group_noun(study.group)} - {"group"}
    return study.group if len(nouns) < 2 else None
