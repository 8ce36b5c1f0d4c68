"""What one server holds: its models and its history."""

import asyncio
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from fastapi import Depends, HTTPException, Request

from turgor.core.errors import InputError
from turgor.decisions.history import History, StoredInput, StoredModel, StoredReading
from turgor.decisions.policy import Policy, as_reason, scope
from turgor.decisions.threshold import threshold_for
from turgor.live.smoothing import DriftWindow, Smoother
from turgor.model.model import Model, with_digest
from turgor.web.formats import FORMATS
from turgor.web.uploads import Patterns


@dataclass(frozen=True, eq=False)
class Station:
    history: History
    served: dict[str, Model]
    patterns: Patterns = (None, None)
    # A large photo takes much memory while it is decoded.
    scoring: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(min(os.cpu_count() or 1, 8)))
    explaining: asyncio.Lock = field(default_factory=asyncio.Lock)
    cameras: dict[tuple[str, str], tuple[Smoother, DriftWindow]] = field(default_factory=dict)

    @classmethod
    def open(cls, models: Sequence[Model | str | Path], history_file: Path, patterns: Patterns = (None, None)) -> Self:
        """A model is known by its content, so one that is trained again under its old name is a new one."""
        loaded = [with_digest(model) for model in models]
        station = cls(History(history_file), {}, patterns)
        for given, (model, digest) in zip(models, loaded, strict=True):
            key, name = digest[:16], model.target.column if isinstance(given, Model) else Path(given).stem
            policy, bands = Policy.of(model, threshold_for(model.target)), FORMATS[model.kind].bands(model.recipe)
            station.history.add_model(StoredModel(key, name, model.kind, scope(model), policy, bands))
            station.served[key] = model
            station._drop_far_threshold(station.model(key))
        return station

    def add(self, model: StoredModel, scored: Sequence[tuple[StoredReading, StoredInput]]) -> list[StoredReading]:
        drift = self.served[model.id].drift
        stored = self.history.add(model.kind, scored, lambda distances: as_reason(drift(distances)))
        try:
            model.policy.check_threshold(np.array([it.scores for it in stored if it.status == "ok"]))
        except InputError:
            self._drop_far_threshold(model)
        return stored

    def _drop_far_threshold(self, model: StoredModel) -> None:
        """Where a model's file lacks its range, a wrong line shows only once there are readings."""
        try:
            self.history.check_threshold(model, model.policy.threshold)
        except InputError:
            self.history.set_threshold(model, None)

    def model(self, wanted: str, served: bool = True) -> StoredModel:
        """By id or by name. The only one that is served needs neither."""
        known = self.history.models()
        if wanted in known and (wanted in self.served or not served):
            return known[wanted]
        matches = [known[key] for key in self.served if wanted in ("", known[key].name)]
        if len(matches) != 1:
            names = ", ".join(f"{known[key].name} ({key})" for key in self.served)
            raise HTTPException(404 if wanted else 422, f"Choose one of the models that are served: {names}.")
        return matches[0]

    def reading(self, number: int) -> StoredReading:
        if not 0 < number < 2**63 or (reading := self.history.reading(number)) is None:
            raise HTTPException(404, f"There is no reading {number}.")
        return reading


async def _station(request: Request) -> Station:
    return request.app.state.station


CurrentStation = Annotated[Station, Depends(_station)]
