"""Inputs that are copies of each other."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from turgor.audit.evidence import LISTED, first_few, how_to_leave_out, short_ids
from turgor.audit.inputs import Inputs
from turgor.audit.probe import AuditedStudy
from turgor.core.finding import Finding
from turgor.core.wording import counted

_KEPT_TOGETHER = "Copies are kept on one side of every split here; a random split elsewhere would score too high."
_SAME_VALUE_SD = 0.1
_WIDESPREAD_SHARE = 0.2

Sets = list[np.ndarray]
"""The rows of each set of copies."""


def duplicates(inputs: Inputs) -> Iterator[Finding]:
    ids, kind = inputs.samples.ids, inputs.samples.kind
    identical = _sets(inputs.originals, np.arange(len(ids)))
    if identical:
        repeats = _all_but_the_first(identical)
        message = (
            f"{len(repeats)} of {len(ids)} rows are exact repeats of an earlier row, "
            f"in {counted(len(identical), 'set')} of identical {kind} ({_in_words(ids, identical)})."
        )
        remedy = f"Find out how they were copied. {_KEPT_TOGETHER} {how_to_leave_out(ids, repeats)}"
        yield Finding("duplicates", "warning", message, remedy, _evidence(ids, len(repeats), identical))

    alike = _sets(inputs.copies, np.unique(inputs.originals))
    if alike:
        repeats = _all_but_the_first(alike)
        how = "but for rounding or scale" if kind == "spectra" else "as in a burst or a re-saved copy"
        message = f"{len(repeats)} of {len(ids)} rows nearly repeat another, {how} ({_in_words(ids, alike)})."
        remedy = f"They add nothing new. {_KEPT_TOGETHER} {how_to_leave_out(ids, repeats)}"
        yield Finding("near_duplicates", "warning", message, remedy, _evidence(ids, len(repeats), alike))


def conflicting_labels(audited: AuditedStudy) -> Iterator[Finding]:
    study = audited.study
    ids = study.samples.ids
    tolerance = _SAME_VALUE_SD * study.y.std() if study.target.is_value else 0

    def labels_differ(rows: np.ndarray) -> bool:
        return np.ptp(study.y[rows]) > tolerance

    sets = [rows for rows in _sets(study.copies, np.arange(len(ids))) if labels_differ(rows)]
    if not sets:
        return
    rows = np.sort(np.concatenate(sets))
    some_are_identical = any(labels_differ(identical) for identical in _sets(audited.inputs.originals, rows))
    same = "The same" if some_are_identical else "The same or nearly the same"
    message = f"{same} input has different labels, in {counted(len(sets), 'set')} of copies ({_in_words(ids, sets)})."
    remedy = f"A label is wrong, or an input was pasted into the wrong row: correct them. {how_to_leave_out(ids, rows)}"
    # A few slips can only lower a score. Many mean that the labels don't belong to the rows.
    widespread = some_are_identical and len(rows) >= _WIDESPREAD_SHARE * len(ids)
    evidence = _evidence(ids, len(rows), sets)
    yield Finding("conflicting_labels", "serious" if widespread else "warning", message, remedy, evidence)


def _sets(codes: np.ndarray, rows: np.ndarray) -> Sets:
    """Those of `rows` that share a code, in the order of the data."""
    shared = rows[pd.Series(codes[rows]).duplicated(keep=False).to_numpy()]
    if not len(shared):
        return []
    by_code = shared[np.argsort(codes[shared], kind="stable")]
    starts = np.flatnonzero(np.diff(codes[by_code])) + 1
    return sorted(np.split(by_code, starts), key=min)


def _all_but_the_first(sets: Sets) -> np.ndarray:
    return np.sort(np.concatenate([rows[1:] for rows in sets]))


def _in_words(ids: Sequence[str], sets: Sets) -> str:
    pairs = [" = ".join(short_ids(ids, rows[:2])) for rows in sets[:LISTED]]
    return f"ids {first_few(pairs, len(sets))}"


def _evidence(ids: Sequence[str], rows: int, sets: Sets) -> dict:
    return {"rows": rows, "sets": len(sets), "ids": [short_ids(ids, each[:10]) for each in sets[:LISTED]]}
