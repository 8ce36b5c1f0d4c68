"""What a set of data holds, and what is wrong with it, before any model is trained."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from turgor.audit import run_checks
from turgor.audit.inputs import Inputs
from turgor.audit.measurements import gas_exchange
from turgor.audit.probe import AuditedStudy
from turgor.core.errors import InputError
from turgor.core.finding import Finding, tally
from turgor.core.progress import OnProgress, reporting
from turgor.core.result import Result, figure_of
from turgor.core.samples import Samples, Spectra
from turgor.core.target import Target
from turgor.design.choices import Choices, Where
from turgor.design.study import Study
from turgor.io.gas_exchange.readings import UNITS, is_gas_exchange, read_gas_exchange, sources_at
from turgor.io.source import Source
from turgor.io.tables.table import TableSource
from turgor.spectra.units import find_scale
from turgor.training.data import gather
from turgor.training.labels import infer_target, is_labelled, target_column
from turgor.training.plants import settle_plants
from turgor.training.study import labelled, study_of, usable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAS_EXCHANGE = "gas exchange"
_FILES_SAMPLED = 9
_UNITS = {"standardised": "standardised", "counts": "counts, not reflectance", "percent": "percent"}


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    """What a set of data holds, and the findings on it."""

    kind: str
    samples: int
    columns: list[str]
    findings: tuple[Finding, ...]
    measured: dict[str, Any] = field(default_factory=dict)
    """Bands, ranges and units."""
    skipped: tuple[tuple[str, str], ...] = ()
    target: Target | None = None
    classes: dict[str, int] = field(default_factory=dict)
    group: str | None = None
    plants: int | None = None
    study: Study | None = None

    def __repr__(self) -> str:
        return f"<turgor.Inspection of {self.contents}: {tally(self.findings)}>"

    @property
    def contents(self) -> str:
        return f"{self.samples} {self.kind}{' readings' * (self.kind == GAS_EXCHANGE)}"

    def plot(self) -> "Figure":
        """Draw the mean spectrum of each class."""
        return figure_of(self)

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding, the most serious first."""
        return pd.DataFrame(map(vars, self.findings), columns=["severity", "code", "message", "remedy"])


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
        *data: As for `train`, and so are `target`, `group`, `order`, `labels`, `plant`, `plant_pattern`, `day`,
            `day_pattern`, `date_order`, `wavelengths_nm` and `progress`.

    Returns:
        Counts, ranges and the audit's `findings`.

    Example:
        >>> turgor.inspect("spectra.csv", target="stress", group="plant").to_frame()
    """
    with reporting(progress):
        if logs := _inspect_gas_exchange(Source(data, date_order=date_order)):
            return logs
        choices = Choices(
            plant=plant,
            plant_pattern=plant_pattern,
            day=day,
            day_pattern=day_pattern,
            date_order=date_order,
            in_year=in_year,
            where=where,
        )
        samples, target, group = gather(
            data, choices, target=target, group=group, labels=labels, wavelengths_nm=wavelengths_nm
        )
        return _inspect_samples(samples, target, group, order)


def _inspect_samples(
    samples: Samples, target: str | None, group: str | None, order: Sequence[str] | None
) -> Inspection:
    column = _target(samples, target)
    samples, group = settle_plants(samples, group, column or "")
    given = samples.inputs
    samples, copies = usable(samples)
    facts: dict[str, Any] = {
        "kind": samples.kind,
        "samples": len(samples),
        "columns": list(samples.columns),
        "measured": _describe(cast(Spectra, given)) if given.bands else {},
        "skipped": samples.skipped,
        "group": group,
    }
    unlabelled = Inputs(samples, copies, np.zeros(len(samples), dtype=int))
    if column is None:
        return Inspection(**facts, findings=run_checks(unlabelled, None))

    kept = labelled(samples, column)
    copies = copies[is_labelled(samples.columns[column])]
    study = study_of(kept, infer_target(kept.columns[column], order), group, copies)
    audited = AuditedStudy(study)
    return Inspection(
        **facts,
        # Rows without a label are inputs all the same.
        findings=run_checks(audited.inputs if len(kept) == len(samples) else unlabelled, audited),
        target=study.target,
        classes={name: int(np.sum(study.y == code)) for code, name in enumerate(study.target.classes)},
        plants=study.plant_count if group else None,
        study=study,
    )


def _inspect_gas_exchange(data: Source) -> Inspection | None:
    """None unless the files are mostly gas exchange."""
    files = [each for each in sources_at(data) if isinstance(each[0], Path)]
    some = files[:: len(files) // _FILES_SAMPLED + 1]
    if 2 * sum(is_gas_exchange(*each) for each in some) <= len(some):
        return None
    frame = read_gas_exchange(data)
    measured = {
        name: {"low": float(frame[name].min()), "high": float(frame[name].max()), "units": units}
        for name, units in UNITS.items()
        if frame[name].notna().any()
    }
    columns = [column for column in frame if column not in UNITS]
    return Inspection(GAS_EXCHANGE, len(frame), columns, tuple(gas_exchange(frame)), measured)


def _target(samples: Samples, name: str | None) -> str | None:
    """The column that the user named, or a default one that could be learnt."""
    if name is not None:
        return target_column(samples, name)
    with suppress(InputError):
        labels = samples.columns[target_column(samples, None)]
        return infer_target(labels[is_labelled(labels)], None).column
    return None


def _describe(spectra: Spectra) -> dict[str, Any]:
    values, nm = spectra.values, spectra.wavelengths_nm
    units = _UNITS.get(find_scale(values, nm is not None) or "", "fractions")
    return {
        "bands": {"count": len(spectra.bands), "first": spectra.bands[0], "last": spectra.bands[-1]},
        "has_wavelengths": nm is not None,
        "values": {"low": float(np.nanmin(values)), "high": float(np.nanmax(values)), "units": units},
        "rows_with_blanks": int(np.isnan(values).any(axis=1).sum()),
    }
