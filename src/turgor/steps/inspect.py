"""What a set of data holds, and what is wrong with it, before any model is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from turgor.audit import run_checks
from turgor.audit.gas_exchange import faulty_readings
from turgor.audit.inputs import Inputs
from turgor.audit.probe import AuditedStudy
from turgor.core.errors import InputError
from turgor.core.finding import Finding, tally
from turgor.core.input_counts import InputCounts, Refusal
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.result import Result, figure_of
from turgor.core.samples import Samples, Spectra
from turgor.core.target import Target
from turgor.design.choices import Choices, Where
from turgor.design.resolve import DesignedSamples, resolve
from turgor.design.study import Study
from turgor.io.gas_exchange.readings import UNITS, is_gas_exchange, read_gas_exchange, sources_at
from turgor.io.source import Source
from turgor.io.tables.table import TableSource
from turgor.spectra.units import find_scale
from turgor.training.data import gather
from turgor.training.labels import infer_target, is_labelled, target_column
from turgor.training.plants import group_columns
from turgor.training.study import labelled_rows, study_of, usable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAS_EXCHANGE = "gas exchange"
_FILES_SAMPLED = 9
_UNITS = {"standardised": "standardised", "counts": "counts, not reflectance", "percent": "percent"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inspection(Result):
    """What a set of data holds, and the findings on it."""

    kind: str
    samples: int
    columns: list[str]
    findings: tuple[Finding, ...]
    measured: dict[str, Any] = field(default_factory=dict)
    """Bands, ranges and units."""
    skipped: tuple[Refusal, ...] = ()
    target: Target | None = None
    classes: dict[str, int] = field(default_factory=dict)
    group: str | None = None
    plants: int | None = None
    study: Study | None = None

    def __repr__(self) -> str:
        return f"<turgor.Inspection of {self.contents}: {tally(self.findings)}>"

    @property
    def input_counts(self) -> InputCounts:
        """How many inputs were read, used and refused. Those without a label are checked too."""
        return InputCounts(self.samples, self.skipped)

    @property
    def contents(self) -> str:
        noun = "gas exchange readings" if self.kind == GAS_EXCHANGE else self.kind
        return f"{self.samples} {noun}"

    def plot(self) -> "Figure":
        """Draw the mean spectrum of each class."""
        return figure_of(self)

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding, the most serious first."""
        return pd.DataFrame(
            [vars(finding) for finding in self.findings], columns=["severity", "code", "message", "remedy"]
        )


def inspect(
    *data: Any,
    target: str | ArrayLike | None = None,
    group: str | ArrayLike | None = None,
    order: Sequence[str] | None = None,
    labels: TableSource | None = None,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    independent_rows: bool = False,
    wavelengths_nm: ArrayLike | None = None,
    progress: OnProgress | None = None,
) -> Inspection:
    """Say what the data holds, and what could make a score on it misleading.

    It takes gas-exchange logs too. Without a target, only the inputs are checked.

    Args:
        *data: As for `train`, and so are `target`, `group`, `independent_rows`, `order`, `labels`, `plant`,
            `plant_pattern`, `day`, `day_pattern`, `date_order`, `in_year`, `where`, `wavelengths_nm` and `progress`.

    Returns:
        Counts, ranges and the audit's `findings`.

    Example:
        >>> turgor.inspect("spectra.csv", target="stress", group="plant").to_frame()
    """
    with reporting(progress):
        choices = Choices(
            plant=plant,
            plant_pattern=plant_pattern,
            day=day,
            day_pattern=day_pattern,
            date_order=date_order,
            in_year=in_year,
            where=where,
        )
        source = Source(data, date_order=date_order)
        if _is_mostly_gas_exchange(source):
            return _inspect_gas_exchange(source, choices)
        samples, target, group = gather(
            data, choices, target=target, group=group, labels=labels, wavelengths_nm=wavelengths_nm
        )
        return _inspect_samples(samples, target=target, group=group, order=order, independent_rows=independent_rows)


def _inspect_samples(
    samples: DesignedSamples,
    *,
    target: str | None,
    group: str | None,
    order: Sequence[str] | None,
    independent_rows: bool,
) -> Inspection:
    column = target_column(samples, target) if target is not None else _default_target(samples)
    measured = _ranges_of(samples.inputs) if isinstance(samples.inputs, Spectra) else {}
    samples, copies = usable(samples)
    inspection = Inspection(
        kind=samples.kind,
        samples=len(samples),
        columns=list(samples.columns),
        findings=(),
        measured=measured,
        skipped=samples.skipped,
    )
    every_input = Inputs(samples, copies, y=np.zeros(len(samples), dtype=int))
    if column is None:
        columns = group_columns(samples.design, target=None, group=group, independent_rows=independent_rows)
        return replace(inspection, findings=run_checks(every_input, None), group=columns[0] if columns else None)

    has_label = labelled_rows(samples, column)
    with_labels = samples
    if not has_label.all():
        note(f"{np.sum(~has_label)} of {len(samples)} rows have no {column!r}, so training would refuse them.")
        with_labels = samples[has_label]
    study = study_of(
        with_labels,
        infer_target(with_labels.columns[column], order),
        copies[has_label],
        group=group,
        independent_rows=independent_rows,
    )
    audited = AuditedStudy(study)
    # Rows without a label are inputs all the same.
    inputs = audited.inputs if len(with_labels) == len(samples) else every_input
    return replace(
        inspection,
        findings=run_checks(inputs, audited),
        target=study.target,
        classes={name: int(np.sum(study.y == code)) for code, name in enumerate(study.target.classes)},
        group=study.group,
        plants=study.plant_count if study.group else None,
        study=study,
    )


def _default_target(samples: Samples) -> str | None:
    """The column that `train` would predict by default, if it could be learnt."""
    try:
        labels = samples.columns[target_column(samples, None)]
        return infer_target(labels[is_labelled(labels)], None).column
    except InputError:
        return None


def _ranges_of(spectra: Spectra) -> dict[str, Any]:
    values = spectra.values
    has_wavelengths = spectra.wavelengths_nm is not None
    units = _UNITS.get(find_scale(values, has_wavelengths) or "", "fractions")
    return {
        "bands": {"count": len(spectra.bands), "first": spectra.bands[0], "last": spectra.bands[-1]},
        "has_wavelengths": has_wavelengths,
        "values": {"low": float(np.nanmin(values)), "high": float(np.nanmax(values)), "units": units},
        "rows_with_blanks": int(np.isnan(values).any(axis=1).sum()),
    }


def _is_mostly_gas_exchange(data: Source) -> bool:
    files = [(path, source) for path, source in sources_at(data) if isinstance(path, Path)]
    sampled = files[:: len(files) // _FILES_SAMPLED + 1]
    return sum(is_gas_exchange(path, source) for path, source in sampled) > len(sampled) / 2


def _inspect_gas_exchange(data: Source, choices: Choices) -> Inspection:
    skipped: list[Refusal] = []
    readings = read_gas_exchange(data, skipped)
    readings = resolve(readings, readings["id"].tolist(), choices, need_days=False).table
    ranges = {
        name: {"low": float(readings[name].min()), "high": float(readings[name].max()), "units": units}
        for name, units in UNITS.items()
        if readings[name].notna().any()
    }
    return Inspection(
        kind=GAS_EXCHANGE,
        samples=len(readings),
        columns=[column for column in readings if column not in UNITS],
        findings=tuple(faulty_readings(readings)),
        measured=ranges,
        skipped=tuple(skipped),
    )
