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
from turgor.core.input_counts import as_sentence
from turgor.core.modality import Kind
from turgor.core.samples import Photo, Photos, Spectra
from turgor.core.threads import in_threads
from turgor.core.wording import capital, counted, decimals, short_names
from turgor.ready_made.registry import models
from turgor.show.bench import course_points, courses_section, regions_section
from turgor.show.chart import BLUE, GREY, LEFT_OUT_RGB, RED, Chart
from turgor.show.cubes import cubes_section
from turgor.show.page import Block, Gallery, PageTable, Picture, Section, Verdict, write_page
from turgor.steps.explain.pictures import data_uri, shrunk
from turgor.steps.measure.definition import Measure
from turgor.steps.measure.overview import MOST_BANDS_DRAWN, Overview
from turgor.steps.measure.photos import NO_REFERENCE, masked
from turgor.steps.measure.values import BY_KIND

_MOST_LINES = 40
_MOST_RANGES = 300
_PHOTOS = 8
_UNFAMILIAR_PHOTOS = 12
_PHOTO_PX = 360
_SHOWN_ROWS = 15
_FIGURES = ("leaf_water_g_m2", "wi", "ndvi", "wilt", "green_cover")
_MAIN = ("wi", "ndvi", "pri", "green_cover", "hue_deg")
_NEXT = (
    "To find the day on which a treatment first differs from its control, or to rank genotypes, use `turgor trial`. "
    "With about ten labelled plants, `turgor train` makes a model of your own."
)

_Line = tuple[np.ndarray, np.ndarray]
"""A spectrum's wavelengths and values."""


def write_measures_page(overview: Overview, path: Path, data: Sequence[Any] = ()) -> None:
    table = overview.sample
    kind = _BY_KIND[overview.kind]
    given = [each for each in BY_KIND[overview.kind].MEASURES if _has_values(table, each.name)]
    sections = [
        cubes_section(data),
        courses_section(overview),
        regions_section(overview),
        *kind.sections(overview),
        Section("Each measure", [_histogram(each, table[each.name].dropna()) for each in given]),
        Section("Values", [_values(overview, table), _definitions(given)] if given else []),
    ]
    count = f"{overview.total:,} {kind.noun if overview.total == 1 else overview.kind}"
    if overview.cut_photo:
        count = f"{counted(overview.total, 'region')} of photos"
    subtitle = count
    if overview.selected_from:
        subtitle += f", selected from the {overview.selected_from:,} that were measured"
    if overview.skipped:
        subtitle += f". Another {counted(len(overview.skipped), 'input')} gave no row"
    if len(table) < overview.total:
        subtitle += f". The plots and medians are of {len(table):,}, drawn at random"
    write_page(path, "Measures", subtitle, _verdict(overview, table, given, count), sections, overview.input_counts)


def inputs_overview(overview: Overview) -> Chart | Gallery:
    return _BY_KIND[overview.kind].inputs(overview)


def _has_values(table: pd.DataFrame, column: str) -> bool:
    return column in table and table[column].notna().any()


def _followed_pots(overview: Overview) -> pd.DataFrame:
    """The `plant` and `time` of photos that follow plants over time. Such plants are not ranked against each other."""
    return course_points(overview) if overview.kind == "photos" else pd.DataFrame()


def _verdict(overview: Overview, table: pd.DataFrame, given: list[Measure], count: str) -> Verdict:
    answers = _answers(overview, given)
    # A median of all pots and days would hide the one pot that wilts.
    figures = _figures(table[table["status"] == "ok"], given) if _followed_pots(overview).empty else []
    counts = overview.input_counts
    if not given:
        return Verdict("bad", f"Nothing could be measured from {count}", answers, figures)
    if counts.refused:
        headline = f"Measured {counts.used:,} of {counted(counts.read, 'input')}, and refused {len(counts.refused):,}"
        if overview.partly_measured:
            headline += f", of which {overview.partly_measured:,} only in part"
        return Verdict("doubtful", headline, answers, figures)
    return Verdict("good", f"Measured {count}", answers, figures)


def _figures(usable: pd.DataFrame, given: list[Measure]) -> list[tuple[str, str, str]]:
    """The name, the median and the spread of each of the main measures."""
    figures = []
    for measure in given:
        values = usable[measure.name].dropna()
        if measure.name not in _FIGURES or values.empty:
            continue
        low, median, high = (_number(value, values.abs().max()) for value in values.quantile([0.1, 0.5, 0.9]))
        spread = f"median; 80% lie from {low} to {high}" if len(values) > 1 else ""
        figures.append((_short_name(measure), f"{median} {measure.unit}".strip(), spread))
    return figures


def _answers(overview: Overview, given: list[Measure]) -> dict[str, list[str]]:
    module = BY_KIND[overview.kind]
    caution = _BY_KIND[overview.kind].caution
    answers: dict[str, list[str]] = {"Inputs": []}  # The page fills this in, and here it comes first.
    if any(measure.name in module.MODEL_COLUMNS for measure in given):
        limits = list(models()[module.MODEL].limits[:2])
        if overview.kind == "photos":
            limits = [NO_REFERENCE, limits[0]]
        answers[f"What does {module.MEASURES[0].title} tell?"] = limits
        answers["And the other measures?"] = [caution]
    elif given:
        answers["What do they tell?"] = [caution]
    to_look_at = []
    for reason, count in overview.incomplete.most_common(3):
        to_look_at.append(f"Measured, but with a remark on {counted(count, 'input')}: {as_sentence(reason)}")
    if overview.partly_measured:
        to_look_at.append(
            f"The table still has the formulas' values for {overview.partly_measured:,} of the refused inputs. "
            "They are in none of the medians."
        )
    if overview.drifted:
        to_look_at.append(overview.drift_warning())
    answers["What needs a look?"] = to_look_at
    answers["What was left out?"] = overview.omissions()
    if given:
        answers["What next?"] = [_NEXT]
    return answers


def _short_name(measure: Measure) -> str:
    return capital(measure.title) if len(measure.title.split()) < 3 else measure.name.upper()


def _number(value: float, largest: float) -> str:
    return f"{value:.{3 if largest < 10 else decimals(largest)}f}"


def _histogram(measure: Measure, values: pd.Series) -> Chart:
    # One wild ratio would squeeze all the others into a bar.
    low, high = values.quantile([0.25, 0.75])
    shown = values
    if high > low and measure.topic not in ("wilt", "cover"):
        shown = values[values.between(low - 10 * (high - low), high + 10 * (high - low))]

    def draw(axes: Axes) -> None:
        span = (0, 1) if measure.topic == "wilt" else None
        counts, edges = np.histogram(shown, min(max(len(shown) // 5, 10), 30), range=span)
        # One outline that white lines divide is drawn much sooner than a rectangle for each bar.
        axes.stairs(counts, edges, fill=True, color=BLUE)
        axes.vlines(edges, 0, counts.max(), color="white", linewidth=0.8)
        axes.set(xlabel=measure.name, ylabel="Inputs")
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))

    caption = f"{measure.definition}. {measure.source}."
    if len(shown) < len(values):
        caption += f" Not shown: {len(values) - len(shown)} far outside."
    return Chart(capital(measure.title), caption, draw, height_in=1.7)


def _identities(overview: Overview) -> pd.DataFrame:
    """For each sampled input: its name, then its plant, treatment and day where the data states them."""
    design = overview.design()
    table = pd.concat([design.names, design.table[design.columns("treatment")[:1]]], axis=1)
    if design.days.dated:
        table["day"] = design.days.names().to_numpy()
    table = table.loc[:, ~table.columns.duplicated()].drop(columns="id", errors="ignore")
    table.insert(0, "id", short_names(overview.sample["id"].tolist()))
    return table


def _described(identity: pd.Series) -> str:
    """Such as `12.asd (plant P3, treatment drought)`."""
    stated = ", ".join(f"{column} {cell}" for column, cell in identity.drop("id").items() if cell)
    return f"{identity['id']} ({stated})" if stated else identity["id"]


def _values(overview: Overview, table: pd.DataFrame) -> PageTable:
    modelled = [name for name in BY_KIND[overview.kind].MODEL_COLUMNS if name in table]
    names = list(dict.fromkeys([*modelled, *(name for name in _MAIN if name in table)]))
    caption = "The table from `turgor measure` has every measure."
    followed = _followed_pots(overview)
    if not followed.empty:
        table = table.assign(time=followed["time"]).sort_values("time", ascending=False, kind="stable")
        caption = f"The latest first. {caption}"
    elif modelled:
        table = table.sort_values(modelled[0], ascending=modelled[0] != "wilt", kind="stable")
        caption = f"{_BY_KIND[overview.kind].order} {caption}"
    if "wilt" in modelled:
        caption += f" {NO_REFERENCE}"
    cells = [
        ["–" if np.isnan(value) else _number(value, top) for value in table[name]]
        for name, top in table[names].abs().max().items()
    ]
    identities = _identities(overview).loc[table.index]
    rows = [[*identity, *row] for identity, *row in zip(identities.to_numpy(), *cells, table["status"], strict=True)]
    blanks = ["–"] * (len(identities.columns) - 1 + len(names))
    rows += [[name, *blanks, "refused"] for name in short_names([name for name, _ in overview.skipped])]
    which = "The sampled inputs" if len(table) < overview.total else "Each input"
    return PageTable(which, caption, [[*identities, *names, "status"], *rows], _SHOWN_ROWS)


def _definitions(given: list[Measure]) -> PageTable:
    rows = [[each.name, capital(each.title), each.definition, each.source] for each in given]
    return PageTable("Definitions", "Each with its source.", [["Column", "Measure", "Definition", "Source"], *rows])


def _spectra_sections(overview: Overview) -> list[Section]:
    table = overview.sample
    has_water = _has_values(table, "leaf_water_g_m2")
    return [
        Section("Leaf water", [_leaf_water(overview)] if has_water else []),
        Section("Spectra", [_spectra(overview)]),
    ]


def _spectra(overview: Overview) -> Chart:
    usable: list[_Line] = []
    others: list[_Line] = []
    has_wavelengths = True
    for samples, table in overview.parts:
        spectra = cast(Spectra, samples.inputs)
        axis = spectra.wavelengths_nm
        if axis is None:
            axis = np.arange(len(spectra.bands)) + 1
            has_wavelengths = False
        for values, status in zip(spectra.values, table["status"], strict=True):
            lines = usable if status == "ok" else others
            lines.append((axis, values))
    usable = [usable[position] for position in _evenly_spaced(len(usable), _MOST_LINES)]
    others = [others[position] for position in _evenly_spaced(len(others), _MOST_LINES // 4)]

    def draw(axes: Axes) -> None:
        _draw_lines(axes, usable, "ok", color=BLUE, alpha=0.45)
        _draw_lines(axes, others, "unfamiliar or invalid", color=RED, linestyle=(0, (4, 1.5)))
        if usable:
            # Noise at a detector's edge takes any value.
            finite = [values[np.isfinite(values)] for _, values in usable + others]
            top = max(np.quantile(values, 0.95) for values in finite if len(values))
            axes.set_ylim(0, min(1.15 * top, 1.6))
        axes.set(xlabel="Wavelength (nm)" if has_wavelengths else "Band", ylabel="Reflectance" if usable else "Value")

    caption = f"Up to {_MOST_LINES} of those that are ok, and {_MOST_LINES // 4} of the others."
    return Chart("The spectra", caption, draw, height_in=3.2, wide=True)


def _draw_lines(axes: Axes, lines: list[_Line], label: str, **style: Any) -> None:
    for position, (axis, values) in enumerate(lines):
        step = len(values) // MOST_BANDS_DRAWN + 1
        axes.plot(axis[::step], values[::step], linewidth=0.8, label=label if position == 0 else None, **style)


def _leaf_water(overview: Overview) -> Chart:
    table = overview.sample.dropna(subset="leaf_water_g_m2").sort_values("leaf_water_g_m2")
    places = _evenly_spaced(len(table), _MOST_RANGES)
    shown = table.iloc[places]

    def draw(axes: Axes) -> None:
        axes.vlines(places + 1, shown["leaf_water_low"], shown["leaf_water_high"], GREY, alpha=0.4, label="90% range")
        axes.plot(places + 1, shown["leaf_water_g_m2"], ".", color=BLUE, label="leaf water")
        axes.set(xlabel="Leaves, from the least water to the most", ylabel="Water (g/m²)")
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    lowest = "; ".join(_described(identity) for _, identity in _identities(overview).loc[table.index[:3]].iterrows())
    return Chart("Each leaf's water", f"Lowest: {lowest}." if len(table) > 3 else "", draw, wide=True)


def _photo_sections(overview: Overview) -> list[Section]:
    table = overview.sample
    doubted = table[table["status"] == "unfamiliar"]
    blocks: list[Block] = [_masks(overview)] if (table["status"] == "ok").any() else []
    if len(doubted):
        blocks.append(_gallery("Unfamiliar photos", "The reason is under each.", overview, doubted, _UNFAMILIAR_PHOTOS))
    return [Section("Photos and their masks", blocks)]


def _masks(overview: Overview) -> Gallery:
    table = overview.sample
    shown_status = "ok" if (table["status"] == "ok").any() else "unfamiliar"
    table = table[table["status"] == shown_status]
    if table.empty:
        raise InputError("None of the photos could be read, so there is nothing to show.")
    by_wilt = _has_values(table, "wilt")
    followed = _followed_pots(overview)
    if not followed.empty:
        table = table.assign(plant=followed["plant"], time=followed["time"]).sort_values(["plant", "time"])
        order = "Plant by plant, in order of time"
    elif by_wilt:
        table = table.sort_values("wilt", ascending=False, kind="stable")
        order = "From the highest wilt score to the lowest"
    else:
        table = table.sort_values("green_cover", kind="stable")
        order = "From the least green cover to the most"
    caption = (
        f"{order}. Beside each photo is what its mask keeps. Green cover and colour are of those pixels, "
        "so check that they are the plant's."
    )
    if by_wilt:
        caption += f" Wilt doesn't depend on the mask. {NO_REFERENCE}"
    return _gallery("What was measured", caption, overview, table, _PHOTOS)


def _gallery(title: str, caption: str, overview: Overview, table: pd.DataFrame, most: int) -> Gallery:
    """Some photos with their masks. `table` has sampled rows of one status."""
    status = table["status"].iloc[0]
    table = table.iloc[_evenly_spaced(len(table), most)]
    caption = f"Shown: {len(table)} of {overview.statuses[status]:,} with the status {status}. {caption}"
    sources = [photo for samples, _ in overview.parts for photo in cast(Photos, samples.inputs).sources]
    identities = _identities(overview)
    pictures = []
    pairs = in_threads(_photo_and_mask, [sources[row] for row in table.index])
    for (photo, mask), (position, row) in zip(pairs, table.iterrows(), strict=True):
        wilt = f"Wilt {row['wilt']:.2f}" if pd.notna(row.get("wilt")) else ""
        cover = f"Green cover {row['green_cover']:.1%}" if pd.notna(row["green_cover"]) else "No green cover"
        lines = [wilt, _described(identities.loc[position]), row["reason"]]
        pictures.append(Picture(photo, [line for line in lines if line]))
        pictures.append(Picture(mask, [cover]))
    return Gallery(title, caption, pictures, columns=4)


def _photo_and_mask(photo: Photo) -> tuple[str, str]:
    pixels, mask = masked(photo)
    alone = np.where(mask[..., None], pixels, LEFT_OUT_RGB)
    return data_uri(shrunk(pixels, _PHOTO_PX)), data_uri(shrunk(alone, _PHOTO_PX))


def _evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` positions, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


@dataclass(frozen=True)
class _KindOfPage:
    noun: str
    order: str
    caution: str
    inputs: Callable[[Overview], Chart | Gallery]
    sections: Callable[[Overview], list[Section]]


_BY_KIND: dict[Kind, _KindOfPage] = {
    "spectra": _KindOfPage(
        "spectrum",
        "The least water first.",
        "No index has a threshold for stress. Compare plants of one crop, scanned on one day with one instrument.",
        _spectra,
        _spectra_sections,
    ),
    "photos": _KindOfPage(
        "photo",
        "The highest wilt score first.",
        "Green cover and colour change with the light, the camera and its distance. Compare photos taken alike.",
        _masks,
        _photo_sections,
    ),
}
