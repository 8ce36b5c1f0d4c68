"""Gas-exchange readings that are impossible, repeated or incomplete."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from turgor.audit.evidence import how_to_leave_out, ids_in_words, rows_evidence
from turgor.core.finding import Finding
from turgor.io.gas_exchange.limits import POSSIBLE


def faulty_readings(readings: pd.DataFrame) -> Iterator[Finding]:
    """`readings` has the columns `id`, A, E and gs."""
    ids = readings["id"].tolist()
    # A porometer measures no A at all, which is no fault.
    values = readings[list(POSSIBLE)].dropna(axis="columns", how="all")

    def finding(code: str, rows: np.ndarray, fault: str, remedy: str) -> Finding:
        message = f"{len(rows)} of {len(ids)} readings {fault} ({ids_in_words(ids, rows)})."
        return Finding(code, "warning", message, remedy, rows_evidence(ids, rows))

    limits = pd.DataFrame(POSSIBLE, index=["low", "high"])[values.columns]
    impossible = np.flatnonzero(((values < limits.loc["low"]) | (values > limits.loc["high"])).any(axis="columns"))
    if len(impossible):
        remedy = f"Check for a leak, an empty chamber or wrong units. {how_to_leave_out(ids, impossible)}"
        yield finding("impossible_values", impossible, "have an A, E or gs that no leaf gives", remedy)

    # One value alone, or zeros, can repeat by chance.
    has_several_values = (values.fillna(0) != 0).sum(axis="columns") > 1
    repeated = np.flatnonzero(values.duplicated() & has_several_values)
    if len(repeated):
        remedy = f"Check that no log was given twice, as text and as a workbook. {how_to_leave_out(ids, repeated)}"
        yield finding("duplicates", repeated, "repeat the values of an earlier reading", remedy)

    incomplete = np.flatnonzero(values.isna().any(axis="columns"))
    if len(incomplete):
        yield finding("missing_values", incomplete, "lack A, E or gs", "Fill them in from the log, if it has them.")
