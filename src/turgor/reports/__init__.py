"""Results as one HTML file that works offline, and as a notebook shows them. No metric is computed here."""

from dataclasses import replace
from typing import Any

from turgor.reports.comparison import write_comparison as write_comparison
from turgor.reports.report import _write_model


def write_run(run: Any, path: Any, tested: bool = False) -> None:
    _write_model(replace(run.model, study=run.study, scored=run.scored), path, tested)
