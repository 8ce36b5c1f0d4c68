"""Hyperspectral cubes in colour, with their masks and maps of the indices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from turgor.core.errors import InputError, with_flags, without_parameters
from turgor.core.input_counts import InputCounts
from turgor.core.wording import capital, counted
from turgor.show.chart import LEFT_OUT_RGB, RED
from turgor.show.page import Block, Gallery, Picture, Section, Verdict, write_page
from turgor.spectra.indices import INDICES
from turgor.steps.explain.pictures import data_uri
from turgor.steps.view_cubes import TRUE_COLOUR_NM, CubeView, cubes_in, view_cubes

MOST_SHOWN = 200
_SHOWN_LARGE = 4
_PICTURE_PX = 360
_BAR_PX = 12
_CHECK = "Check that each mask holds the plant, and no soil, pot, shadow or glare. Its pixels' mean is the spectrum."

ColourRanges = dict[str, tuple[float, float]]
"""For each index, the values at the two ends of its colour scale."""


def write_cubes_page(data: Sequence[Any], path: Path) -> None:
    total = len(list(cubes_in(data)))
    if not total:
        raise InputError("This page shows hyperspectral cubes, and the data holds none. Leave out `report=`.")
    views = view_cubes(*data, most=MOST_SHOWN)
    faults = [view for view in views if view.reason]
    headline = counted(len(views), "cube")
    tone: Literal["good", "doubtful", "bad"] = "good"
    if faults:
        headline += f", of which {len(faults)} can't be used"
        tone = "bad" if len(faults) == len(views) else "doubtful"
    verdict = Verdict(tone, headline, {"What next?": [_CHECK]})
    subtitle = counted(total, "hyperspectral cube")
    if len(views) < total:
        subtitle += f". The counts are of the {len(views)} that are shown"
    write_page(path, "Cubes", subtitle, verdict, [_section(views, total)], _input_counts(views))


def _input_counts(views: Sequence[CubeView]) -> InputCounts:
    """As reading counts them: each region, or else the cube that gives none."""
    reasons = {}
    for view in views:
        if view.reason:
            reasons[view.name] = view.reason
            continue
        for region, pixels in view.pixels.items():
            reasons[f"{view.name}:{region}"] = "" if pixels else "no plant was found in it"
    return InputCounts.of(list(reasons), reasons.values())


def cubes_section(data: Sequence[Any]) -> Section:
    """Empty unless the data holds cubes."""
    total = len(list(cubes_in(data)))
    if not total:
        return Section("", [])
    return _section(view_cubes(*data, most=MOST_SHOWN), total)


def _section(views: list[CubeView], total: int) -> Section:
    ranges = _colour_ranges(views)
    sentences = []
    if ranges:
        sentences.append("A map's colours run from purple to yellow, on one scale for all the cubes.")
    if len(views) < total:
        sentences.append(f"Shown are {len(views)} of the {total:,}, evenly spread.")
    blocks: list[Block] = [" ".join(sentences)] if sentences else []
    columns = 3 if len(views) <= _SHOWN_LARGE else 6
    for view in views:
        blocks.append(_fault(view) if view.colour is None else gallery(view, ranges, columns))
    return Section("Cubes and their masks", blocks)


def _fault(view: CubeView) -> str:
    return f"{view.name}: {with_flags(view.reason)}"


def _colour_ranges(views: Sequence[CubeView]) -> ColourRanges:
    known: dict[str, list[np.ndarray]] = {}
    for view in views:
        for name, values in view.indices.items():
            if np.isfinite(values).any():
                known.setdefault(name, []).append(np.nanpercentile(values, [2, 98]))
    return {name: (float(np.min(ends)), float(np.max(ends))) for name, ends in known.items()}


def gallery(view: CubeView, ranges: ColourRanges | None = None, columns: int = 3) -> Gallery:
    if view.colour is None or view.mask is None:
        raise InputError(f"{view.name}: {view.reason}")
    red_nm, green_nm, blue_nm = view.colour_nm
    colour_caption = [
        "Colour" if view.colour_nm == TRUE_COLOUR_NM else "False colour",
        f"{red_nm}, {green_nm} and {blue_nm} nm as red, green and blue",
    ]
    mask_caption = ["Mask", counted(sum(view.pixels.values()), "pixel")]
    empty_regions = [name for name, count in view.pixels.items() if name and not count]
    if empty_regions:
        mask_caption.append(f"No plant in {', '.join(empty_regions)}")
    masked = np.where(view.mask[..., None], view.colour, LEFT_OUT_RGB)
    pictures = [Picture(_picture(view.colour, view), colour_caption), Picture(_picture(masked, view), mask_caption)]

    ranges = ranges or _colour_ranges([view])
    for index in view.indices:
        if index in ranges:
            pictures.append(_index_picture(view, index, *ranges[index]))

    lines, across, bands = view.shape
    caption = f"{across:,} by {lines:,} pixels, {bands} bands."
    if view.reason:
        first_sentence = without_parameters(view.reason).partition(". ")[0].rstrip(".")
        caption += f" It gives no spectrum: {first_sentence}."
    return Gallery(view.name, caption, pictures, columns)


def _index_picture(view: CubeView, index: str, low: float, high: float) -> Picture:
    values = view.indices[index]
    colours = _viridis((values - low) / (high - low or 1))
    pixels = np.where(np.isfinite(values)[..., None], colours, LEFT_OUT_RGB)
    caption = [index.upper(), capital(INDICES[index].title), f"{low:.3f} to {high:.3f}"]
    return Picture(_picture(pixels, view, with_bar=True), caption)


def _viridis(shares: np.ndarray) -> np.ndarray:
    """8-bit RGB for values from 0 to 1."""
    return colormaps["viridis"](shares, bytes=True)[..., :3]


def _picture(pixels: np.ndarray, view: CubeView, *, with_bar: bool = False) -> str:
    """A data URI of the pixels, with the regions' boxes drawn on them."""
    lines, across = view.shape[:2]
    zoom = _PICTURE_PX / max(lines, across)
    width = max(round(across * zoom), _BAR_PX)
    height = max(round(lines * zoom), _BAR_PX)
    image = Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST)
    draw = ImageDraw.Draw(image)
    x_scale = width / across
    y_scale = height / lines
    for name, (left, top, right, bottom) in view.boxes.items():
        draw.rectangle((left * x_scale, top * y_scale, right * x_scale, bottom * y_scale), outline=RED)
        corner = (left * x_scale + 3, top * y_scale + 1)
        draw.text(corner, name[:12], "black", font_size=12, stroke_width=2, stroke_fill="white")
    # Every picture has the strip, so that they line up.
    strip = np.full((_BAR_PX, width, 3), 255, np.uint8)
    if with_bar:
        strip[:] = _viridis(np.linspace(0, 1, width))
    return data_uri(np.vstack([np.asarray(image), strip]))
