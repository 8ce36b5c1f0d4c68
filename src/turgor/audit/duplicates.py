"""Inputs that are there more than once."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from turgor.audit.inputs import Inputs
from turgor.audit.trial import Trial
from turgor.audit.wording import LISTED, ids, some
from turgor.core.finding import Finding
from turgor.core.samples import Samples
from turgor.core.wording import counted

_KEPT_TOGETHER = "Copies are kept on one side of every split here; a random split elsewhere would score too high."
_SAME_VALUE = 0.1


def duplicates(inputs: Inputs) -> Iterator[Finding]:
    samples, exact = inputs.samples, inputs.originals
    if repeated := len(samples) - len(np.unique(exact)):
        sets = _sets(exact, np.arange(len(samples)))
        message = (
            f"{repeated} of {len(samples)} rows are exact repeats of an earlier row, "
            f"in {counted(len(sets), 'set')} of identical {samples.kind} ({_said(samples, sets)})."
        )
        remedy = f"Remove them, or find out how they were copied. {_KEPT_TOGETHER}"
        yield Finding("duplicates", "warning", message, remedy, _evidence(samples, repeated, sets))
    if sets := _sets(inputs.copies, np.unique(exact)):
        repeated = sum(len(rows) - 1 for rows in sets)
        cause = "but for rounding or scale" if samples.kind == "spectra" else "as in a burst or a re-saved copy"
        message = f"{repeated} of {len(samples)} rows nearly repeat another, {cause} ({_said(samples, sets)})."
        remedy = f"They add nothing new: keep one of each. {_KEPT_TOGETHER}"
        yield Finding("near_duplicates", "warning", message, remedy, _evidence(samples, repeated, sets))


def conflicting_labels(trial: Trial) -> Iterator[Finding]:
    study = trial.study
    slack = _SAME_VALUE * study.y.std() if study.target.is_value else 0
    sets = [rows for rows in _sets(study.copies, np.arange(len(study.y))) if np.ptp(study.y[rows]) > slack]
    if sets:
        exact = trial.inputs.originals
        certain = any(np.ptp(study.y[same]) > slack for rows in sets for same in _sets(exact, rows))
        message = (
            f"The same {'or nearly the same ' * (not certain)}input has different labels, in "
            f"{counted(len(sets), 'set')} of copies ({_said(study.samples, sets)})."
        )
        remedy = "A label is wrong, or an input was pasted into the wrong row. Correct or remove those rows."
        evidence = _evidence(study.samples, sum(map(len, sets)), sets)
        yield Finding("conflicting_labels", "serious" if certain else "warning", message, remedy, evidence)


def _sets(codes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Those of `rows` that share a code, in the order of the data."""
    shared = rows[pd.Series(codes[rows]).duplicated(keep=False).to_numpy()]
    order = shared[np.argsort(codes[shared], kind="stable")]
    return sorted(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=min) if len(shared) else []


def _said(samples: Samples, sets: list[np.ndarray]) -> str:
    return "ids " + some([" = ".join(ids(samples, rows[:2])) for rows in sets[:LISTED]], len(sets))


def _evidence(samples: Samples, rows: int, sets: list[np.ndarray]) -> dict:
    return {"rows": rows, "sets": len(sets), "ids": [ids(samples, rows[:10]) for rows in sets[:LISTED]]}
