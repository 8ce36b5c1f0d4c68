"""What one server holds, and what it does with readings."""

import os
import threading
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Photos
from turgor.design.choices import Choices
from turgor.model.assessment import Assessment
from turgor.model.decisions.decision import Decision
from turgor.model.decisions.threshold import Threshold, threshold_for
from turgor.model.model import Model
from turgor.model.reference.leaf_water import LEAST_G_M2
from turgor.model.reference.reference import Reference
from turgor.ready_made.record import ReadyMade
from turgor.steps.watch.smoothing import DriftWindow, Smoother, TimedInput
from turgor.training.labels import encode
from turgor.web import clock
from turgor.web.formats import MAX_SPECTRA
from turgor.web.history.derived import MAX_ID
from turgor.web.history.history import History, Send
from turgor.web.history.records import StoredModel, StoredReading
from turgor.web.history.watered import uses_marks
from turgor.web.station.errors import NotFound, OverLimit
from turgor.web.station.jobs import Job, Jobs
from turgor.web.station.learning import against_earlier, held_out_predictions, learn
from turgor.web.station.models import GivenModel, ServedModels
from turgor.web.station.scratch import remove_abandoned, scratch_folder
from turgor.web.station.uploads import Upload, score_file

_MAX_CAMERAS = 200
_CUT_SHORT = "The server was stopped while it learnt. Your labels are kept: start the learning again."


class Station:
    def __init__(
        self,
        models: Sequence[Model | str | Path],
        history: Path,
        choices: Choices,
        offers: Iterable[ReadyMade] = (),
        reference: Reference | None = None,
    ) -> None:
        # First, so that a model that can't be read leaves no new history behind.
        given = [GivenModel.of(model, reference) for model in models]
        self.history = History(history)
        self.models = ServedModels(self.history, given, offers)
        self.choices = choices
        self.jobs = Jobs()
        for purpose in remove_abandoned(self.history.path):
            if purpose in self.history.models():
                self.jobs.latest[purpose] = Job(running=False, error=_CUT_SHORT)
        # A large photo takes much memory while it is decoded.
        self._scoring = threading.Semaphore(min(os.cpu_count() or 1, 8))
        self._cameras: dict[tuple[str, str, bool], tuple[Smoother, DriftWindow]] = {}

    def reading(self, number: int) -> StoredReading:
        reading = self.history.reading(number) if 0 < number <= MAX_ID else None
        if reading is None:
            raise NotFound(f"There is no reading {number}.")
        return reading

    def take(
        self, model: str, files: Sequence[tuple[str, BinaryIO]], upload: Upload, key: str = ""
    ) -> tuple[str, Send]:
        """Score named files and store them: all, or none if one is bad. A key that is known stores nothing."""
        earlier = self.history.answered(key) if key else None
        if earlier:
            return key, earlier
        key = key or uuid.uuid4().hex
        chosen = self.models.find(model)
        scored = []
        for name, file in files:
            with self._scoring:
                scored.append(score_file(chosen.id, self.models.loaded(chosen), name, file, upload))
            if sum(len(readings) for readings in scored) > MAX_SPECTRA:
                raise OverLimit(f"Over the limit of {MAX_SPECTRA} spectra. Send fewer at a time.")
        send = self.history.add(key, chosen.id, scored)
        if self.models.drop_far_line(chosen):
            send = self.history.send(key)
        return key, send

    def preview(self, model: str, frame: bytes, camera: str = "") -> tuple[Assessment, Decision]:
        """A frame of live video, with the decision for that camera's last seconds. Nothing is stored."""
        chosen = self.models.find(model)
        with self._scoring:
            assessment = self.models.loaded(chosen).assess(Photos((frame,)))
        if assessment.status[0] == "invalid":
            raise InputError(f"The frame: {assessment.reasons[0]}")
        reference = chosen.policy.reference
        # A frame names no plant, so it has neither a past nor a treatment.
        if reference and (reference.source == "data" or uses_marks(chosen)):
            assessment = self._against_reference(chosen, assessment)
        if len(self._cameras) > _MAX_CAMERAS:
            self._cameras.clear()
        fresh = Smoother(), DriftWindow()
        stream = chosen.id, camera, chosen.policy.has_reference
        smoother, drift_window = self._cameras.setdefault(stream, fresh) if camera else fresh
        drift = drift_window.add(assessment.distances)
        newest = TimedInput.of(assessment, 0, seconds=time.monotonic(), drift=drift, cells={})
        return assessment, smoother.add(chosen.policy, newest)

    def set_line(self, model: StoredModel, line: Threshold) -> Threshold | None:
        """For its whole family, and for past readings too. An empty one restores the default."""
        threshold = threshold_for(model.policy.target, line.classes, line.below, line.above)
        if threshold and model.policy.gives_percent:
            threshold = replace(threshold, percent=True)
        model.with_threshold(threshold).policy.check_threshold(self.history.extremes(model.id))
        if threshold and not threshold.percent and self.models.origin(model).policy.gives_percent:
            self._refuse_percentage(model, threshold.value)
        self.history.set_threshold(model, threshold)
        return threshold

    def set_label(self, reading: StoredReading, label: str) -> None:
        """One of the model's classes, or a value. An empty one removes it."""
        self.history.set_label(reading.id, self._checked_label(reading, label) if label else None)

    def learn(self, model: StoredModel) -> Job:
        """Start to learn from its family's labels.

        It starts from the model that was given, because one that was learnt has already seen some of the labels.
        """
        origin = self.models.origin(model)
        in_use = self.models.served().get(origin.replaced_by or "", origin)
        return self.jobs.start(origin.id, lambda: self._learn(origin, in_use))

    def download(self, name: str) -> Job:
        offer = self.models.offers.get(name)
        if offer is None:
            raise NotFound(f"No ready-made model called {name!r} is on offer.")
        return self.jobs.start(name, lambda: self.models.serve_offer(offer))

    def _learn(self, origin: StoredModel, in_use: StoredModel) -> None:
        self._check_stored_labels(origin)
        # Named after the model, so that a later start can tell whose learning was cut short.
        with scratch_folder(self.history.path, purpose=origin.id) as folder:
            learnt, comparison = learn(self.models.loaded(origin), self.history, origin.family, Path(folder))
            if in_use.id != origin.id and in_use.comparison:
                on_same_readings = against_earlier(learnt, self.models.loaded(in_use), self.history.held_out(in_use.id))
                comparison = on_same_readings or replace(comparison, before=in_use.comparison.after)
            key = self.models.add_learnt(learnt, origin, replace(comparison, against=in_use.id), Path(folder))
            self.history.put_held_out(key, held_out_predictions(learnt))

    def _refuse_percentage(self, learnt: StoredModel, line_g_m2: float) -> None:
        """The line was a percentage until the switch. Typed again, it would tell every plant to wait."""
        labels_g_m2 = [float(reading.label or "") for reading in self.history.labelled(learnt.family)]
        if line_g_m2 < min([100, *labels_g_m2]):
            raise InputError(
                f"{line_g_m2:g} looks like a percentage, but the line of {learnt.name} is in g/m², and no leaf that "
                "you measured held so little. Give the leaf water at which to irrigate, or switch back."
            )

    def _check_stored_labels(self, model: StoredModel) -> None:
        """An earlier turgor took labels that are now refused."""
        if not model.policy.target.is_value:
            return
        usable_values = self.history.extremes(model.id)
        for reading in self.history.labelled(model.family):
            try:
                _check_value(model, float(reading.label or ""), usable_values)
            except InputError as error:
                raise InputError(f"Correct the label of {reading.plant} on {reading.day}. {error}") from error

    def _against_reference(self, model: StoredModel, frame: Assessment) -> Assessment:
        """As a reading of no plant would be, if it were taken now."""
        now = clock.now()
        reading = StoredReading(
            id=0,
            model=model.id,
            plant="",
            taken=now.isoformat(),
            day=str(now.date()),
            name="",
            status=frame.status[0],
            reason=frame.reasons[0],
            scores=frame.scores[0].tolist(),
        )
        compared = self.history.against_reference(reading)
        # The last mark may have been taken away meanwhile.
        change = compared.from_reference or [np.nan, np.nan]
        return replace(frame, scores=np.array([compared.scores]), from_reference=np.array([change]))

    def _checked_label(self, reading: StoredReading, typed: str) -> str:
        """The label as the model spells it."""
        if reading.status == "invalid":
            raise InputError(f"This reading can't be learnt from: {reading.reason}.")
        # A learnt model's range takes in its labels, so slips could creep further with each one.
        model = self.models.origin(self.history.models()[reading.model])
        target = model.policy.target
        try:
            (encoded,) = encode(pd.Series([typed], name=target.column, dtype="str"), target)
        except (InputError, UnicodeError):
            raise InputError(f"The label must be {' or '.join(target.classes) or 'a number'}.") from None
        if not target.is_value:
            return target.classes[encoded]
        _check_value(model, encoded, self.history.extremes(model.id))
        return str(encoded)


def _check_value(model: StoredModel, label: float, usable_values: np.ndarray) -> None:
    reference = model.policy.reference
    if reference and reference.model == "leaf-water" and label < LEAST_G_M2:
        raise InputError(
            f"Leaf water is in g/m², and no green leaf holds as little as {label:g}. "
            "If you measured it in g/cm², multiply it by 10,000."
        )
    model.policy.check_label(label, usable_values)
