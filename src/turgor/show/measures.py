"""The page on what `measure` found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.samples import Photo, Photos, Spectra
from turgor.core.threads import in_threads
from turgor.core.wording import capital, decimals, file_name
from turgor.model.ready_made.registry import models
from turgor.show.chart import BLUE, GREY, RED, Chart
from turgor.show.cubes import cubes_section
from turgor.show.page import Block, Gallery, PageTable, Picture, Section, Verdict, write_page
from turgor.steps.explain.pictures import data_uri, shrunk
from turgor.steps.measure.definition import Measure
from turgor.steps.measure.measure import BY_KIND, omissions
from turgor.steps.measure.overview import Overview
from turgor.steps.measure.photos import masked

_MOST_LINES, _MOST_POINTS, _MOST_RANGES = 40, 250, 300
_PHOTOS, _PHOTO_PX = 8, 360
_SHOWN_ROWS = 15
_FIGURES = ("leaf_water_g_m2", "wi", "ndvi", "wilt", "green_cover")
_MAIN = ("wi", "ndvi", "pri", "green_cover", "hue_deg")
_NEXT = (
    "To find the day on which a treatment parts from its control, or to rank genotypes, use `turgor trial`. "
    "With about ten labelled plants, `turgor train` makes a model of your own."
)


def write_measures_page(overview: Overview, path: Path, data: Sequence[Any] = ()) -> None:
    table, kind = overview.sample, _BY_KIND[overview.kind]
    given = [each for each in BY_KIND[overview.kind].MEASURES if each.name in table and table[each.name].notna().any()]
    sections = [
        cubes_section(data),
        *kind.sections(overview),
        Section("Each measure", [_histogram(each, table[each.name].dropna()) for each in given]),
        Section("Inputs to check", [_reasons(overview)] if overview.reasons else []),
        Section("Values", [_values(overview, table), _definitions(given)] if given else []),
    ]
    count = f"{overview.total:,} {kind.noun if overview.total == 1 else overview.kind}"
    sampled = f". The plots and medians are of {len(table):,}, drawn at random" * (len(table) < overview.total)
    write_page(path, "Measures", count + sampled, _verdict(overview, table, given, count), sections)


def inputs_overview(overview: Overview) -> Chart | Gallery:
    return _BY_KIND[overview.kind].inputs(overview)


def _verdict(overview: Overview, table: pd.DataFrame, given: list[Measure], count: str) -> Verdict:
    fine, module = overview.statuses["ok"], BY_KIND[overview.kind]
    if not given:
        headline = f"Nothing could be measured from {count}"
    elif fine == overview.total:
        headline = f"Measured {count}"
    else:
        headline = f"Measured {count}, with {overview.total - fine:,} to check"
    figures = []
    for each in given:
        if each.name in _FIGURES and len(values := table.loc[table["status"] == "ok", each.name].dropna()):
            low, middle, high = (_number(value, values.abs().max()) for value in values.quantile([0.1, 0.5, 0.9]))
            spread = f"median; 80% lie from {low} to {high}" if len(values) > 1 else ""
            figures.append((_short_name(each), f"{middle} {each.unit}".strip(), spread))
    modelled = any(each.name in module.MODEL_COLUMNS for each in given)
    answers = {
        f"What does {module.MEASURES[0].title} tell?": [*models()[module.MODEL].limits[:2]] if modelled else [],
        "And the others?" if modelled else "What do they tell?": [_BY_KIND[overview.kind].caution] if given else [],
        "What needs a look?": [
            f"{rows:,} {status}: {reason.rstrip('.')}{'.' * (not reason.endswith('?'))}"
            for (status, reason), rows in overview.reasons.most_common(3)
        ],
        "What was left out?": omissions(overview),
        "What next?": [_NEXT] if given else [],
    }
    answers["What needs a look?"] += filter(None, [overview.drift])
    return Verdict("bad" if not given else "good" if fine == overview.total else "doubtful", headline, answers, figures)


def _short_name(measure: Measure) -> str:
    return capital(measure.title) if len(measure.title.split()) < 3 else measure.name.upper()


def _number(value: float, largest: float) -> str:
    return f"{value:.{3 if largest < 10 else decimals(largest)}f}"


def _histogram(measure: Measure, values: pd.Series) -> Chart:
    # One wild ratio would squeeze all the others into a bar.
    low, high = values.quantile([0.25, 0.75])
    shown = values[values.between(low - 10 * (high - low), high + 10 * (high - low))] if high > low else values
    shown = values if measure.topic in ("wilt", "cover") else shown

    def draw(axes: Axes) -> None:
        span = (0, 1) if measure.topic == "wilt" else None
        axes.hist(shown, min(max(len(shown) // 5, 10), 30), range=span, color=BLUE, rwidth=0.9)
        axes.set(xlabel=measure.name, ylabel="Inputs")
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))

    beyond = f" Not shown: {len(values) - len(shown)} far outside." * (len(shown) < len(values))
    return Chart(capital(measure.title), f"{measure.definition}. {measure.source}.{beyond}", draw, height_in=1.7)


def _reasons(overview: Overview) -> PageTable:
    rows = [
        [reason, status, f"{count:,}", file_name(overview.examples[status, reason])]
        for (status, reason), count in overview.reasons.most_common()
    ]
    caption = "An input that is ok lacks only the measures that its reason names."
    return PageTable("Reasons", caption, [["Reason", "Status", "Inputs", "The first"], *rows])


def _values(overview: Overview, table: pd.DataFrame) -> PageTable:
    modelled = [name for name in BY_KIND[overview.kind].MODEL_COLUMNS if name in table]
    names = list(dict.fromkeys([*modelled, *(name for name in _MAIN if name in table)]))
    if modelled:
        table = table.sort_values(modelled[0], ascending=modelled[0] != "wilt", kind="stable")
    cells = [
        ["–" if np.isnan(value) else _number(value, top) for value in table[name]]
        for name, top in table[names].abs().max().items()
    ]
    rows = [list(row) for row in zip(table["id"].map(file_name), table["status"], *cells, strict=True)]
    which = "The sampled inputs" if len(table) < overview.total else "Each input"
    caption = (
        f"{_BY_KIND[overview.kind].order} " * bool(modelled) + "The table from `turgor measure` has every measure."
    )
    return PageTable(which, caption, [["id", "status", *names], *rows], _SHOWN_ROWS)


def _definitions(given: list[Measure]) -> PageTable:
    rows = [[each.name, capital(each.title), each.definition, each.source] for each in given]
    return PageTable("Definitions", "Each with its source.", [["Column", "Measure", "Definition", "Source"], *rows])


def _spectra_sections(overview: Overview) -> list[Section]:
    table = overview.sample
    has_water = "leaf_water_g_m2" in table and table["leaf_water_g_m2"].notna().any()
    return [Section("Leaf water", [_leaf_water(table)] if has_water else []), Section("Spectra", [_spectra(overview)])]


def _spectra(overview: Overview) -> Chart:
    lines: dict[bool, list[tuple[Spectra, int]]] = {True: [], False: []}
    for samples, table in overview.parts:
        for row, fine in enumerate(table["status"] == "ok"):
            lines[fine].append((cast(Spectra, samples.inputs), row))
    named = all(spectra.wavelengths_nm is not None for each in lines.values() for spectra, _ in each)

    def draw(axes: Axes) -> None:
        tops = [0.0]
        for fine, each in lines.items():
            for at, place in enumerate(_spread(len(each), _MOST_LINES if fine else _MOST_LINES // 4)):
                spectra, row = each[place]
                values, nm = spectra.values[row], spectra.wavelengths_nm
                axis, step = np.arange(len(values)) + 1 if nm is None else nm, len(values) // _MOST_POINTS + 1
                name = None if at else "ok" if fine else "unfamiliar or invalid"
                style = {"color": BLUE, "alpha": 0.45} if fine else {"color": RED, "linestyle": (0, (4, 1.5))}
                axes.plot(axis[::step], values[::step], linewidth=0.8, label=name, **style)
                tops += np.quantile(known, [0.95]).tolist() if len(known := values[np.isfinite(values)]) else []
        if lines[True]:  # noise at a detector's edge takes any value
            axes.set_ylim(0, min(1.15 * max(tops), 1.6))
        axes.set(xlabel="Wavelength (nm)" if named else "Band", ylabel="Reflectance" if lines[True] else "Value")

    some = f"Up to {_MOST_LINES} of those that are ok, and {_MOST_LINES // 4} of the others."
    return Chart("The spectra", some, draw, height_in=3.2, wide=True)


def _leaf_water(table: pd.DataFrame) -> Chart:
    table = table.dropna(subset="leaf_water_g_m2").sort_values("leaf_water_g_m2")
    places = _spread(len(table), _MOST_RANGES)
    shown = table.iloc[places]

    def draw(axes: Axes) -> None:
        axes.vlines(places + 1, shown["leaf_water_low"], shown["leaf_water_high"], GREY, alpha=0.4, label="90% range")
        axes.plot(places + 1, shown["leaf_water_g_m2"], ".", color=BLUE, label="leaf water")
        axes.set(xlabel="Leaves, from the least water to the most", ylabel="Water (g/m²)")
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    least = ", ".join(file_name(name) for name in table["id"].iloc[:3])
    return Chart("Each leaf's water", f"Lowest: {least}." * (len(table) > 3), draw, wide=True)


def _photo_sections(overview: Overview) -> list[Section]:
    table, sources = _photos(overview)
    doubted = table[table["status"] == "unfamiliar"]
    blocks: list[Block] = [_masks(overview)] if (table["status"] == "ok").any() else []
    if len(doubted):
        caption = "The reason is under each."
        blocks.append(
            _gallery("Unfamiliar photos", caption, doubted.iloc[_spread(len(doubted), _PHOTOS // 2)], sources)
        )
    return [Section("Photos and their masks", blocks)]


def _masks(overview: Overview) -> Gallery:
    table, sources = _photos(overview)
    table = table[table["status"] == ("ok" if (table["status"] == "ok").any() else "unfamiliar")]
    if table.empty:
        raise InputError("None of the photos could be read, so there is nothing to show.")
    by_wilt = "wilt" in table and table["wilt"].notna().any()
    table = table.sort_values("wilt" if by_wilt else "green_cover", ascending=not by_wilt, kind="stable")
    order = "the most wilted to the least" if by_wilt else "the least green cover to the most"
    caption = (
        f"From {order}. Beside each photo is what its mask keeps. Green cover and colour are of those pixels, "
        "so check that they are the plant's." + (" Wilt doesn't depend on the mask." if by_wilt else "")
    )
    return _gallery("What was measured", caption, table.iloc[_spread(len(table), _PHOTOS)], sources)


def _photos(overview: Overview) -> tuple[pd.DataFrame, list[Photo]]:
    return overview.sample, [photo for samples, _ in overview.parts for photo in cast(Photos, samples.inputs).sources]


def _gallery(title: str, caption: str, table: pd.DataFrame, sources: list[Photo]) -> Gallery:
    pictures = []
    pairs = in_threads(_photo_and_mask, [sources[row] for row in table.index])
    for (photo, mask), row in zip(pairs, table.to_dict("records"), strict=True):
        wilt = f"Wilt {row['wilt']:.2f}" if pd.notna(row.get("wilt")) else ""
        cover = f"Green cover {row['green_cover']:.1%}" if pd.notna(row["green_cover"]) else "No green cover"
        pictures.append(Picture(photo, list(filter(None, [wilt, file_name(row["id"]), row["reason"]]))))
        pictures.append(Picture(mask, [cover]))
    return Gallery(title, caption, pictures, columns=4)


def _photo_and_mask(photo: Photo) -> tuple[str, str]:
    pixels, mask = masked(photo)
    # No leaf is this colour, and it differs from green in brightness too, for those who can't tell the hues apart.
    alone = np.where(mask[..., None], pixels, np.array([236, 222, 245], np.uint8))
    return data_uri(shrunk(pixels, _PHOTO_PX)), data_uri(shrunk(alone, _PHOTO_PX))


def _spread(count: int, most: int) -> np.ndarray:
    """Places that are evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


@dataclass(frozen=True)
class _Showing:
    noun: str
    order: str
    caution: str
    inputs: Callable[[Overview], Chart | Gallery]
    sections: Callable[[Overview], list[Section]]


_BY_KIND: dict[Kind, _Showing] = {
    "spectra": _Showing(
        "spectrum",
        "The least water first.",
        "No index has a threshold for stress. Compare plants of one crop, scanned on one day with one instrument.",
        _spectra,
        _spectra_sections,
    ),
    "photos": _Showing(
        "photo",
        "The most wilted first.",
        "Green cover and colour change with the light, the camera and its distance. Compare photos taken alike.",
        _masks,
        _photo_sections,
    ),
}
