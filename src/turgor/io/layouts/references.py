"""Columns of counts, such as a sample's, its dark and its white reference, among a table's columns of spectra."""

from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.io.layouts.headings import PROCESSED, fits
from turgor.io.layouts.table_spectra import TableSpectra
from turgor.io.quantities import RATIOS, channel_in, ratio
from turgor.io.source import Source
from turgor.io.tables.table import Table
from turgor.spectra.units import are_counts

# A plant may be called reference too, but is not this much brighter than all the others.
_LEAST_WHITE_OVER_SAMPLES = 1.15


def without_references(
    table: Table, found: TableSpectra, headings: list[str], stated: Source, *, raw: bool
) -> TableSpectra:
    """Where a sample, its dark and its white reference stand side by side, only their ratio is a spectrum."""
    channels = np.array([channel_in(heading) for heading in headings])
    is_result = _is_result(found, headings, channels)
    is_sample = ~np.isin(channels, ["reference", "dark"]) & ~is_result
    if not _has_references(channels, is_result, stated.layout is not None):
        if raw or str(stated.unit).isdecimal():
            return found
        return _without_counts(table, found, headings, channels, is_result)
    if "sample" not in channels and is_sample.any():
        _check_white_reference(table, found, headings, channels, is_sample)
    if is_result.any() and not (raw and is_sample.any()):
        return _only(found, headings, channels, is_result)

    samples = _only(found, headings, channels, is_sample)
    if raw or "reference" not in channels:
        return samples
    white = found.spectra.values[channels == "reference"].mean(axis=0)
    dark = found.spectra.values[channels == "dark"].mean(axis=0) if "dark" in channels else 0
    reflectance = ratio(samples.spectra.values - dark, white - dark)
    if reflectance is None:
        return samples
    spectra = replace(samples.spectra, values=reflectance)
    return replace(samples, spectra=spectra, headed_quantities=["reflectance"] * len(spectra), full_scale=1)


def _is_result(found: TableSpectra, headings: list[str], channels: np.ndarray) -> np.ndarray:
    """For each column, whether it is the reflectance or the like that the instrument's software worked out.

    Its heading says so, or it is on the scale of a ratio while the columns headed as a sample hold counts.
    """
    is_unmarked = (channels == "") & (np.array(found.headed_quantities) == "")
    is_processed = np.array([fits(heading, PROCESSED) for heading in headings])
    is_headed_so = (channels == "") & (np.isin(found.headed_quantities, RATIOS) | is_processed)
    if is_headed_so.any() or "sample" not in channels:
        return is_headed_so
    is_counts = are_counts(found.spectra.values)
    return is_unmarked & ~is_counts & is_counts[channels == "sample"].all()


def _has_references(channels: np.ndarray, is_result: np.ndarray, layout_is_stated: bool) -> bool:
    """Whether the headings say that some columns are no spectra of their own, but serve to work one out."""
    if "sample" in channels:
        return "reference" in channels or "dark" in channels or bool(is_result.any())
    only_references = np.isin(channels, ["reference", "dark"]).all()
    return "reference" in channels and not only_references and not layout_is_stated


def _check_white_reference(
    table: Table, found: TableSpectra, headings: list[str], channels: np.ndarray, is_sample: np.ndarray
) -> None:
    levels = pd.DataFrame(found.spectra.values).median(axis=1)
    is_counts = are_counts(found.spectra.values)
    for column in np.flatnonzero(channels == "reference"):
        if not levels[column] > _LEAST_WHITE_OVER_SAMPLES * levels[is_sample].max():
            doubt = "is hardly brighter than the others"
        elif is_counts[column] and not is_counts[is_sample].any():
            doubt = "holds counts, while the others seem to have been divided by it already"
        else:
            continue
        raise InputError(
            f"{table.name}: the column {headings[column]!r} is headed as a white reference, but {doubt}. "
            "If each column is a spectrum of its own, give `Source(data, layout='columns')`."
        )


def _without_counts(
    table: Table, found: TableSpectra, headings: list[str], channels: np.ndarray, is_result: np.ndarray
) -> TableSpectra:
    """Counts beside ratios are left out where the headings tell which is which, and otherwise refused."""
    is_counts = are_counts(found.spectra.values)
    if is_counts.all() or not is_counts.any():
        return found
    is_headed_as_counts = (channels != "") | (np.array(found.headed_quantities) == "counts")
    if is_result[~is_counts].all() or is_headed_as_counts[is_counts].all():
        return _only(found, headings, channels, ~is_counts)
    raise InputError(
        f"{table.name}: the column {headings[is_counts.argmax()]!r} is far above 100, like counts, but "
        f"{headings[is_counts.argmin()]!r} is not. Head the counts 'raw' or delete them. If all are reflectance on one "
        "scale, give it, as in `Source(data, unit=10000)`."
    )


def _only(found: TableSpectra, headings: list[str], channels: np.ndarray, kept: np.ndarray) -> TableSpectra:
    columns = found.columns[kept].reset_index(drop=True)
    kept_headings = np.array(headings)[kept].tolist()
    if len(columns) == 1 and ("sample" in channels or fits(kept_headings[0], PROCESSED)):
        columns = columns.drop(columns="id", errors="ignore")  # A lone sample's heading is no name.
    return replace(
        found,
        spectra=found.spectra[kept],
        columns=columns,
        headed_quantities=np.array(found.headed_quantities)[kept].tolist(),
        left_out=(*found.left_out, *np.array(headings)[~kept].tolist()),
    )
