"""What one server holds: its models and its history."""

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
from turgor.core.files import file_digest
from turgor.core.progress import note
from turgor.core.samples import Photos
from turgor.model.decisions.decision import Decision, Evidence
from turgor.model.decisions.plants import Grouping
from turgor.model.decisions.policy import Policy, as_reason, basis, scope
from turgor.model.decisions.threshold import Threshold, threshold_for
from turgor.model.model import Model, load, with_digest
from turgor.model.readings import Readings
from turgor.model.ready_made.registry import ReadyMade, named
from turgor.steps.watch.smoothing import DriftWindow, Smoother
from turgor.training.labels import encode
from turgor.web.history.history import History, Send
from turgor.web.history.records import StoredModel, StoredReading
from turgor.web.station.formats import FORMATS, MAX_SPECTRA
from turgor.web.station.jobs import Job, Jobs
from turgor.web.station.learning import learn
from turgor.web.station.uploads import Upload, score_file

_MAX_CAMERAS = 200


class NotFound(InputError):
    pass


class OverLimit(InputError):
    pass


def learnt_folder(history: Path) -> Path:
    return history.with_name(f"{history.stem}-models")


class Station:
    """A model is known by its content, so one that is trained again under its old name is a new one."""

    def __init__(
        self, models: Sequence[Model | str | Path], history: Path, grouping: Grouping, offers: Iterable[ReadyMade] = ()
    ) -> None:
        """Of `offers`, one that must be downloaded is served only once the user has asked for it."""
        loaded = [with_digest(model) for model in models]
        self.history, self.grouping, self.jobs = History(history, self._drift), grouping, Jobs()
        self.offers = {it.name: it for it in offers}
        """Those that aren't served yet."""
        self._given = {digest[:16]: model for model, digest in loaded}
        self._learnt: dict[str, Model] = {}
        # A large photo takes much memory while it is decoded.
        self._scoring = threading.Semaphore(min(os.cpu_count() or 1, 8))
        self._cameras: dict[tuple[str, str], tuple[Smoother, DriftWindow]] = {}
        for given, (model, digest) in zip(models, loaded, strict=True):
            if isinstance(given, Model):
                self._serve(digest[:16], model, model.target.column)
            else:
                self._serve(digest[:16], model, Path(given).stem, named(given))
        used = {it.ready_made for it in self.history.models().values()}
        for offer in list(self.offers.values()):
            if not offer.download_mb or offer.name in used:
                try:
                    self._serve_ready_made(offer)
                except InputError as error:
                    note(f"{offer.name} isn't served: {error}")

    def served(self) -> dict[str, StoredModel]:
        """Those given at the start, each with the latest that was learnt from it and any that is used in its place."""
        known = self.history.models()
        latest = {it.learnt_from: it.id for it in known.values()}
        learnt = {key for it in known.values() if it.id in self._given for key in (latest.get(it.id), it.replaced_by)}
        return {
            key: it for key, it in known.items() if key in self._given or (key in learnt and self._file(it).exists())
        }

    def in_use(self) -> dict[str, StoredModel]:
        served = self.served()
        chosen = (served.get(it.replaced_by or "", it) for key, it in served.items() if key in self._given)
        return {it.id: it for it in chosen}

    def model(self, wanted: str, served: bool = True) -> StoredModel:
        """By id or by name. The only one in use needs neither, and one that is no longer served has its successor."""
        known, in_use = self.history.models(), self.in_use().values()
        if wanted in known and (not served or wanted in self.served()):
            return known[wanted]
        if wanted in known:
            matches = [it for it in in_use if it.family == known[wanted].family]
        else:
            matches = [it for it in in_use if wanted in ("", it.name, self.origin(it).name)]
        if len(matches) != 1:
            names = ", ".join(f"{it.name} ({it.id})" for it in in_use)
            raise (NotFound if wanted else InputError)(f"Choose one of the models that are served: {names}.")
        return matches[0]

    def origin(self, model: StoredModel) -> StoredModel:
        """For a model that is served, the one given at the start that it is, or was learnt from."""
        return model if model.id in self._given else self.history.models()[model.learnt_from or model.id]

    def loaded(self, model: StoredModel) -> Model:
        """Of one that is served."""
        if model.id in self._given:
            return self._given[model.id]
        if not (found := self._learnt.get(model.id)):
            found, served = load(self._file(model)), self.served()
            self._learnt = {key: it for key, it in self._learnt.items() if key in served} | {model.id: found}
        return found

    def reading(self, number: int) -> StoredReading:
        if not 0 < number < 2**63 or (reading := self.history.reading(number)) is None:
            raise NotFound(f"There is no reading {number}.")
        return reading

    def take(
        self, model: str, files: Sequence[tuple[str, BinaryIO]], upload: Upload, key: str = ""
    ) -> tuple[str, Send]:
        """Score named files and store them: all, or none if one is bad. A key that is known stores nothing."""
        if key and (earlier := self.history.answered(key)):
            return key, earlier
        chosen, scored, key = self.model(model), [], key or uuid.uuid4().hex
        for name, file in files:
            with self._scoring:
                scored.append(score_file(chosen.id, self.loaded(chosen), name, file, upload))
            if sum(map(len, scored)) > MAX_SPECTRA:
                raise OverLimit(f"Over the limit of {MAX_SPECTRA} spectra. Send fewer at a time.")
        send = self.history.add(key, scored)
        return key, self.history.send(key) if self._drop_far_line(chosen) else send

    def preview(self, model: str, frame: bytes, camera: str = "") -> tuple[Readings, Decision]:
        """A frame of live video, with the decision for that camera's last seconds. Nothing is stored."""
        loaded = self.loaded(chosen := self.model(model))
        with self._scoring:
            found = loaded.assess(Photos((frame,)))
        if found.status[0] == "invalid":
            raise InputError(f"The frame: {found.reasons[0]}")
        if len(self._cameras) > _MAX_CAMERAS:
            self._cameras.clear()
        fresh = Smoother(), DriftWindow(loaded.drift)
        smoother, drift = self._cameras.setdefault((chosen.id, camera), fresh) if camera else fresh
        evidence = Evidence.of(found, as_reason(drift.add(found.distances)))
        return found, smoother.add(chosen.policy, time.monotonic(), evidence)

    def set_line(self, model: StoredModel, line: Threshold) -> Threshold | None:
        """For its whole family, and for past readings too. An empty one restores the default."""
        drawn = threshold_for(model.policy.target, line.classes, line.below, line.above)
        replace(model.policy, threshold=drawn).check_threshold(self.history.extremes(model.id))
        self.history.set_threshold(model.family, drawn)
        return drawn

    def set_label(self, reading: StoredReading, label: str) -> None:
        """One of the model's classes, or a value. An empty one removes it."""
        policy = self.history.models()[reading.model].policy
        if label:
            if reading.status == "invalid":
                raise InputError(f"This reading can't be learnt from: {reading.reason}.")
            try:
                (code,) = encode(pd.Series([label], name=policy.target.column, dtype="str"), policy.target)
            except (InputError, UnicodeError):
                raise InputError(f"The label must be {' or '.join(policy.target.classes) or 'a number'}.") from None
            if policy.target.is_value:
                policy.check_label(code, self.history.extremes(reading.model))
            label = str(code) if policy.target.is_value else policy.target.classes[code]
        self.history.set_label(reading.id, label or None)

    def learn(self, model: StoredModel) -> Job:
        """Start to learn from its family's labels. The new model is served, but not used until `switch_to`.

        It starts from the model that was given, because one that was learnt has already seen some of the labels.
        """
        given = self.origin(model)
        return self.jobs.start(given.id, lambda: self._learn(given))

    def switch_to(self, model: StoredModel) -> None:
        given = self.origin(model)
        self.history.put_model(replace(given, replaced_by=None if model.id == given.id else model.id))

    def download(self, name: str) -> Job:
        if not (offer := self.offers.get(name)):
            raise NotFound(f"No ready-made model called {name!r} is on offer.")
        return self.jobs.start(name, lambda: self._serve_ready_made(offer))

    def _learn(self, given: StoredModel) -> None:
        new, comparison = learn(self.loaded(given), self.history, given.family)
        number = 1 + sum(it.family == given.family and bool(it.learnt_from) for it in self.history.models().values())
        stored = replace(_record("", new, f"{given.name}-learnt-{number}"), family=given.family, learnt_from=given.id)
        learnt_folder(self.history.path).mkdir(0o700, exist_ok=True)
        new.save(draft := learnt_folder(self.history.path) / f".{uuid.uuid4().hex}.turgor")
        stored = replace(stored, id=file_digest(draft)[:16], comparison=comparison)
        draft.replace(self._file(stored))
        self.history.put_model(stored)
        # One that can no longer be switched to may still take hundreds of megabytes.
        for key, it in self.history.models().items():
            if it.learnt_from == given.id and key not in self.served():
                self._file(it).unlink(missing_ok=True)

    def _file(self, learnt: StoredModel) -> Path:
        return learnt_folder(self.history.path) / f"{learnt.id}.turgor"

    def _serve_ready_made(self, offer: ReadyMade) -> None:
        model, digest = with_digest(offer.load())
        self._serve(digest[:16], model, offer.name, offer)
        del self.offers[offer.name]

    def _serve(self, key: str, model: Model, name: str, ready_made: ReadyMade | None = None) -> None:
        known, new = self.history.models(), _record(key, model, name)
        old = known.get(key)
        # Version 1 kept no families, so an adapted model that it left without a line may still find its own.
        if old and (old.data_sha256 is not None or old.policy.threshold):
            new = replace(old, name=name, policy=new.policy, data_sha256=new.data_sha256)
        elif earlier := [it for it in known.values() if it.id != key and self._follows(new, model, it)]:
            new = replace(new, family=earlier[-1].family)
        self.history.put_model(replace(new, ready_made=ready_made.name if ready_made else None))
        self._given[key] = model
        self._drop_far_line(self.history.models()[key])

    def _follows(self, new: StoredModel, model: Model, old: StoredModel) -> bool:
        """Whether it was adapted from the old one's data, or takes its place under its name."""
        if (new.kind, new.policy.target) != (old.kind, old.policy.target):
            return False
        # Adapting keeps the training data's digest. Version 1 stored only that data's size, in the scope.
        same_data = basis(model) in old.scope if old.data_sha256 is None else old.data_sha256 == new.data_sha256 != ""
        return same_data or (old.name == new.name and old.id not in self._given)

    def _drop_far_line(self, model: StoredModel) -> bool:
        """Where a model's file lacks its range, a wrong line shows only once there are readings."""
        try:
            if not model.policy.value_range:
                model.policy.check_threshold(self.history.extremes(model.id))
        except InputError:
            self.history.set_threshold(model.family, None)
            return True
        return False

    def _drift(self, model: str, distances: np.ndarray) -> str | None:
        loaded = self._given.get(model) or self._learnt.get(model)
        return None if loaded is None else as_reason(loaded.drift(distances))


def _record(key: str, model: Model, name: str) -> StoredModel:
    policy, bands = Policy.of(model, threshold_for(model.target)), FORMATS[model.kind].bands(model.recipe)
    return StoredModel(key, name, model.kind, scope(model), policy, bands, key, model.provenance.data_sha256)
