"""What one server holds: its models and its history."""

import asyncio
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from fastapi import Depends, HTTPException, Request

from turgor.core.files import file_digest
from turgor.decisions.decision import Rule, scope
from turgor.decisions.line import draw_line
from turgor.live.smoothing import Smoother
from turgor.model.model import Model, load
from turgor.spectra.recipe import SpectraRecipe
from turgor.web.history import History, StoredModel, StoredReading


@dataclass(frozen=True, eq=False)
class Station:
    history: History
    served: dict[str, Model]
    # A large photo takes much memory while it is decoded.
    scoring: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(min(os.cpu_count() or 1, 8)))
    explaining: asyncio.Lock = field(default_factory=asyncio.Lock)
    cameras: dict[tuple[str, str], Smoother] = field(default_factory=dict)

    @classmethod
    def open(cls, model_files: Sequence[Path], history_file: Path) -> Self:
        """A model is known by its content, so one that is trained again under its old name is a new one."""
        models = [load(path) for path in model_files]
        station = cls(History(history_file), {})
        for path, model in zip(model_files, models, strict=True):
            key, rule = file_digest(path)[:16], Rule.of(model, draw_line(model.target))
            bands = model.recipe.bands if isinstance(model.recipe, SpectraRecipe) else ()
            station.history.add_model(StoredModel(key, path.stem, model.kind, scope(model), rule, bands))
            station.served[key] = model
        return station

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


Here = Annotated[Station, Depends(_station)]
