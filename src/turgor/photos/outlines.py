"""Regions drawn on their photo."""

from collections.abc import Iterable
from importlib.resources import files

from PIL import Image, ImageDraw, ImageFont

from turgor.core.samples import PhotoRegion
from turgor.core.wording import printable

_SMALLEST_TEXT_PX = 10
# Pillow's own font has no accents.
_FONT = str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf")


def draw_outlines(image: Image.Image, outlines: Iterable[tuple[PhotoRegion, str, str]]) -> None:
    """On their photo at any scale, draw regions, each with its text and in its colour."""
    draw = ImageDraw.Draw(image)
    line_px = max(1, max(image.size) // 300)
    for region, text, colour in outlines:
        scale = image.width / region.size[0]
        left, top, right, bottom = (edge * scale for edge in region.box)
        draw.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), outline=colour, width=line_px)
        lines = [printable(line) for line in text.splitlines()] or [""]
        # A letter is about 0.6 times as wide as the text is high.
        fitting_px = (right - left - 4 * line_px) / (0.6 * max(1, *map(len, lines)))
        font = ImageFont.truetype(_FONT, round(max(_SMALLEST_TEXT_PX, min(max(image.size) / 30, fitting_px))))
        corner = (left + 2 * line_px, top + line_px)
        _, _, text_right, text_bottom = draw.textbbox(corner, "\n".join(lines), font)
        draw.rectangle((left, top, text_right + 2 * line_px, text_bottom + 2 * line_px), fill=colour)
        draw.text(corner, "\n".join(lines), "white", font)
