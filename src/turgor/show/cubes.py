"""Hyperspectral cubes in colour, with their masks and maps of the indices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from turgor.core.errors import InputError, with_flags, without_parameters
from turgor.core.wording import capital, counted
from turgor.show.page import Block, Gallery, Picture, Section, Verdict, write_page
from turgor.spectra.indices import INDICES
from turgor.steps.explain.pictures import data_uri
from turgor.steps.view_cubes import TRUE_COLOUR_NM, CubeView, cubes_in, view_cubes

MOST_SHOWN = 200
_SHOWN_LARGE = 4
_PICTURE_PX, _BAR_PX = 360, 12
# No leaf is this colour.
_LEFT_OUT = np.array([236, 222, 245], np.uint8)
_CHECK = "Check that each mask holds the plant, and no soil, pot, shadow or glare. Its pixels' mean is the spectrum."

Spans = dict[str, tuple[float, float]]


def write_cubes_page(data: Sequence[Any], path: Path) -> None:
    if not (total := len(list(cubes_in(data)))):
        raise InputError("This page shows hyperspectral cubes, and the data holds none. Leave out `report=`.")
    views = view_cubes(*data, most=MOST_SHOWN)
    faults = [_fault(view) for view in views if view.reason]
    headline = counted(len(views), "cube") + f", of which {len(faults)} can't be used" * bool(faults)
    answers = {"What needs a look?": faults[:3], "What next?": [_CHECK]}
    verdict = Verdict("bad" if len(faults) == len(views) else "doubtful" if faults else "good", headline, answers)
    write_page(path, "Cubes", counted(total, "hyperspectral cube"), verdict, [_section(views, total)])


def cubes_section(data: Sequence[Any]) -> Section:
    """Empty unless the data holds cubes."""
    total = len(list(cubes_in(data)))
    return _section(view_cubes(*data, most=MOST_SHOWN), total) if total else Section("", [])


def _section(views: list[CubeView], total: int) -> Section:
    spans, columns = _spans(views), 3 if len(views) <= _SHOWN_LARGE else 6
    some = f" Shown are {len(views)} of the {total:,}, evenly spread." * (len(views) < total)
    blocks: list[Block] = [f"A map's colours run from purple to yellow, on one scale for all the cubes.{some}"]
    blocks = blocks if spans or some else []
    blocks += [_fault(it) if it.colour is None else gallery(it, spans, columns) for it in views]
    return Section("Cubes and their masks", blocks)


def _fault(view: CubeView) -> str:
    return f"{view.name}: {with_flags(view.reason)}"


def _spans(views: Sequence[CubeView]) -> Spans:
    known: dict[str, list[np.ndarray]] = {}
    for view in views:
        for name, values in view.indices.items():
            if np.isfinite(values).any():
                known.setdefault(name, []).append(np.nanpercentile(values, [2, 98]))
    return {name: (float(np.min(ends)), float(np.max(ends))) for name, ends in known.items()}


def gallery(view: CubeView, spans: Spans | None = None, columns: int = 3) -> Gallery:
    if view.colour is None or view.mask is None:
        raise InputError(f"{view.name}: {view.reason}")
    spans, (lines, across, bands) = spans or _spans([view]), view.shape
    shown_nm = "{}, {} and {} nm as red, green and blue".format(*view.colour_nm)
    kept = np.where(view.mask[..., None], view.colour, _LEFT_OUT)
    empty = ", ".join(name for name, count in view.pixels.items() if name and not count)
    pictures = [
        Picture(
            _picture(view.colour, view), ["Colour" if view.colour_nm == TRUE_COLOUR_NM else "False colour", shown_nm]
        ),
        Picture(
            _picture(kept, view),
            ["Mask", counted(sum(view.pixels.values()), "pixel"), *[f"No plant in {empty}"] * bool(empty)],
        ),
    ]
    for name in (name for name in view.indices if name in spans):
        values, (low, high) = view.indices[name], spans[name]
        colours = colormaps["viridis"]((values - low) / (high - low or 1), bytes=True)[..., :3]
        mapped = _picture(np.where(np.isfinite(values)[..., None], colours, _LEFT_OUT), view, with_bar=True)
        pictures.append(Picture(mapped, [name.upper(), capital(INDICES[name].title), f"{low:.3f} to {high:.3f}"]))
    fault = f" It gives no spectrum: {without_parameters(view.reason).partition('. ')[0].rstrip('.')}."
    return Gallery(
        view.name, f"{across:,} by {lines:,} pixels, {bands} bands.{fault * bool(view.reason)}", pictures, columns
    )


def _picture(pixels: np.ndarray, view: CubeView, with_bar: bool = False) -> str:
    lines, across = view.shape[:2]
    zoom = _PICTURE_PX / max(lines, across)
    size = max(round(across * zoom), _BAR_PX), max(round(lines * zoom), _BAR_PX)
    draw = ImageDraw.Draw(image := Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST))
    for name, box in view.boxes.items():
        left, top, right, bottom = np.multiply(box, [size[0] / across, size[1] / lines] * 2).tolist()
        draw.rectangle((left, top, right, bottom), outline="#D55E00")
        draw.text((left + 3, top + 1), name[:12], "black", font_size=12, stroke_width=2, stroke_fill="white")
    bar = colormaps["viridis"](np.linspace(0, 1, size[0]), bytes=True)[None, :, :3].repeat(_BAR_PX, axis=0)
    # Every picture has the strip, so that they line up.
    return data_uri(np.vstack([np.asarray(image), bar if with_bar else np.full_like(bar, 255)]))
