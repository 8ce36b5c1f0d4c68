"""For the page of `measure`: where the plants are in the photo, and each one's course over time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageOps

from turgor.core.wording import capital, counted, listing, short_names
from turgor.design.days import Days
from turgor.design.design import Design
from turgor.photos.outlines import draw_outlines
from turgor.show.chart import BLUE, COLOURS, RED, Chart, label, mark_dates
from turgor.show.page import Gallery, Picture, Section
from turgor.steps.explain.pictures import data_uri, shrunk
from turgor.steps.measure.overview import Overview
from turgor.steps.measure.photos import NO_REFERENCE

MOST_COURSES = 12
_FRAME_PX = 1000


@dataclass(frozen=True)
class _Plotted:
    column: str
    label: str
    colour: str
    rises_with_dryness: bool = False
    lowest: float | None = None
    highest: float | None = None
    """The ends of the axis, where the values don't set them."""


_OF_PHOTOS = (
    _Plotted("wilt", "Wilt", RED, rises_with_dryness=True, lowest=0, highest=1),
    _Plotted("green_cover", "Green cover", COLOURS[2], lowest=0),
)
# Only the first that the bands allow.
_OF_SPECTRA = (
    _Plotted("leaf_water_g_m2", "Leaf water (g/m²)", BLUE),
    _Plotted("wi", "WI", BLUE),
    _Plotted("ndwi", "NDWI", BLUE),
    _Plotted("ndii", "NDII", BLUE),
    _Plotted("lwi", "LWI", BLUE),
    _Plotted("msi", "MSI", BLUE, rises_with_dryness=True),
)


def regions_section(overview: Overview) -> Section:
    """Empty unless photos were cut into regions."""
    cut = overview.cut_photo
    if cut is None:
        return Section("", [])
    pixels = shrunk(next(iter(cut.regions.values())).photo, _FRAME_PX)
    # A small photo is enlarged, so that the names are sharp.
    image = ImageOps.contain(Image.fromarray(pixels), (_FRAME_PX, _FRAME_PX))
    draw_outlines(image, [(region, name, RED) for name, region in cut.regions.items()])
    picture = Picture(data_uri(np.asarray(image)), short_names([cut.name]))
    caption = "Check that each holds one plant, with room for it to grow and to droop."
    return Section("Regions", [Gallery("Where the plants are", caption, [picture], columns=1)])


def courses_section(overview: Overview) -> Section:
    """Empty unless some plant was measured at more than one time."""
    design = overview.design()
    plotted = _plotted(overview)
    points = course_points(overview)
    if points.empty:
        return Section("", [])

    title = "Each plant over time"
    words = ["A point for each input, and a line through each time's mean. All plants have the same axes."]
    plant_count = points["plant"].nunique()
    if plant_count > MOST_COURSES:
        chosen, which = _driest(points, plotted[0], design)
        points = points[points["plant"].isin(chosen)]
        title = f"{len(chosen)} of the {plant_count:,} plants over time"
        words.insert(0, f"Shown are only those {which}.")
    if plotted[0].column == "wilt":
        words += ["Compare each plant with its own past, not with another plant.", NO_REFERENCE]
    if len(overview.sample) < overview.total:
        words.append("Only the sampled inputs are drawn, so a plant's latest may be missing.")
    charts = [_course(plant, points, plotted, design) for plant in sorted(points["plant"].unique())]
    return Section(title, [" ".join(words), *charts])


def course_points(overview: Overview) -> pd.DataFrame:
    """The `plant`, `time` and plotted measures of the sampled inputs whose plant was measured more than once."""
    columns = [each.column for each in _plotted(overview)]
    design = overview.design()
    if not columns or design.days.unordered:
        return pd.DataFrame()
    # A plant's scans of one day are repeats, of several leaves.
    times = design.days.times() if overview.kind == "photos" else design.days.numbers
    points = overview.sample[columns].assign(plant=design.plants, time=times)
    points = points[(design.plants >= 0) & np.isfinite(times)].dropna(subset=columns, how="all")
    return points[points.groupby("plant")["time"].transform("nunique") > 1]


def _plotted(overview: Overview) -> list[_Plotted]:
    table = overview.sample
    is_photos = overview.kind == "photos"
    candidates = _OF_PHOTOS if is_photos else _OF_SPECTRA
    given = [each for each in candidates if each.column in table and table[each.column].notna().any()]
    return given if is_photos else given[:1]


def _driest(points: pd.DataFrame, measure: _Plotted, design: Design) -> tuple[pd.Index, str]:
    """The plants to draw when there are too many, and the words that say which they are."""
    courses = points.groupby(["plant", "time"])[measure.column].mean().groupby("plant")
    if measure.column == "wilt":
        # With no reference, one plant's score says nothing about another's.
        dryness = courses.last() - courses.first()
        which = "whose wilt rose most from their own first photo to their last"
    elif measure.rises_with_dryness:
        dryness = courses.last()
        which = f"that end with the highest {measure.column}"
    else:
        dryness = -courses.last()
        which = f"that end with the lowest {measure.column}"
    dryness = dryness.sort_values(ascending=False, kind="stable")
    species = design.column("species")
    if species:
        # Otherwise the species with the thinnest leaves would take every place.
        species_of_plant = design.keys(species).groupby(design.plants).first()
        place_in_species = dryness.groupby(species_of_plant).cumcount()
        dryness = dryness.loc[place_in_species.sort_values(kind="stable").index]
        which += ", within each species"
    return dryness.index[:MOST_COURSES], which


def _course(plant: int, points: pd.DataFrame, plotted: Sequence[_Plotted], design: Design) -> Chart:
    """`points` are those of all the plants that are drawn."""
    own = points[points["plant"] == plant]
    names = design.names.loc[own.index[0]]
    parts = [cell if column == design.plant_column else f"{column} {cell}" for column, cell in names.items()]
    name = ", ".join(parts)

    def draw(*panels: Axes) -> None:
        for axes, measure in zip(panels, plotted, strict=True):
            means = own.groupby("time")[measure.column].mean().dropna()
            axes.plot(means.index, means, color=measure.colour, linewidth=0.8, alpha=0.6)
            axes.plot(own["time"], own[measure.column], ".", color=measure.colour, markersize=4)
            values = points[measure.column].dropna()
            low = values.min() if measure.lowest is None else measure.lowest
            high = values.max() if measure.highest is None else measure.highest
            axes.set(ylabel=measure.label, ylim=_with_margin(low, high))
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.grid(axis="y")
        panels[0].set_title(label(name), loc="left", fontweight="bold")
        _time_axis(panels[-1], points["time"], design.days)

    caption = f"{counted(len(own), 'input')}."
    for column in (design.column("species"), design.column("treatment")):
        if column:
            caption += f" {capital(column)}: {listing(design.table.loc[own.index, column].unique())}."
    return Chart(name, caption, draw, height_in=1.1 + len(plotted), panels=[1] * len(plotted))


def _time_axis(axes: Axes, times: pd.Series, days: Days) -> None:
    axes.set_xlim(_with_margin(times.min(), times.max()))
    if days.calendar:
        mark_dates(axes, most_ticks=6)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set_xlabel(label(days.column or "day"))


def _with_margin(low: float, high: float) -> tuple[float, float]:
    margin = 0.05 * ((high - low) or 1)
    return low - margin, high + margin
