"""Find the plants that are short of water, from Vis/NIR spectra or ordinary photos."""

import os
from importlib import import_module
from typing import Any

# ONNX Runtime reads this once, on import. Set here, it also holds in worker processes.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Imported on first use, so that predicting never pays for what training needs.
_HOMES = {
    "InputError": "turgor.core.errors",
    "Cancelled": "turgor.core.progress",
    "Progress": "turgor.core.progress",
    "convert": "turgor.io.convert",
    "demo": "turgor.demonstration",
    "explain": "turgor.explanations.explanation",
    "inspect": "turgor.training.inspect",
    "label_gas_exchange": "turgor.physiology.gas_exchange",
    "label_water_potential": "turgor.physiology.water_potential",
    "report": "turgor.reports.report",
    "reproduce_peach": "turgor.papers.peach",
    "reproduce_tomato": "turgor.papers.tomato",
    "serve": "turgor.web.server",
    "watch": "turgor.live.watch",
    "Model": "turgor.model.model",
    "Samples": "turgor.core.samples",
    "adapt": "turgor.training.adapt",
    "compare": "turgor.training.compare",
    "evaluate": "turgor.training.evaluate",
    "load": "turgor.model.model",
    "read": "turgor.io",
    "train": "turgor.training.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("estimators", "nets"):
        return import_module(f"turgor.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("turgor")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'turgor' has no attribute {name!r}")
