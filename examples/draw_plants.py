"""Draw potted plants to try turgor on: python examples/draw_plants.py FOLDER

These are drawings, not photos. They show how the commands work, and say nothing about accuracy.
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIDE_PX = 400
# Drawing larger, and then reducing, smooths the edges.
SCALE = 2
FRESH, DULL = np.array([62, 142, 48]), np.array([104, 116, 54])
WILT_TODAY = {"P1": 0, "P2": 1, "P3": 0, "P4": 0.35, "P5": 0, "P6": 0.9}
FIRST_PHOTO = datetime(2025, 7, 1, 8)
PHOTO_HOURS = [24 * day + hour for day in range(4) for hour in (0, 3, 6, 9)]


def curve(start: np.ndarray, length: float, first_angle: float, last_angle: float) -> tuple[np.ndarray, np.ndarray]:
    """The points of a bending line, and the direction across it at each. Angles are in radians from upright."""
    angles = np.linspace(first_angle, last_angle, 24)
    steps = np.column_stack([np.sin(angles), -np.cos(angles)]) * length / len(angles)
    return start + steps.cumsum(axis=0), np.column_stack([np.cos(angles), np.sin(angles)])


def pixels(points: np.ndarray) -> list[float]:
    return (points * SCALE).ravel().tolist()


def colour(rgb: np.ndarray) -> tuple[int, ...]:
    return tuple(rgb.clip(0, 255).astype(int))


def draw_leaf(pen: ImageDraw.ImageDraw, node: np.ndarray, angle: float, wilt: float, rng: np.random.Generator) -> None:
    """A wilted leaf hangs, rolls up, crinkles and turns dull."""
    green = (FRESH + wilt * (DULL - FRESH)) * rng.uniform(0.75, 1.2)
    hanging = angle + wilt * (np.sign(angle) * 3.05 - angle)
    stalk, _ = curve(node, rng.uniform(25, 60), angle * 0.6, hanging)
    midrib, across = curve(stalk[-1], rng.uniform(60, 85), hanging, hanging + np.sign(angle) * 0.5 * (1 - wilt))
    half_width = 24 * (1 - 0.6 * wilt) * np.sin(np.pi * np.linspace(0, 1, len(midrib)) ** 0.75)
    pen.line(pixels(np.vstack([node, stalk])), colour(green * 1.1), 2 * SCALE)
    for side, light in ((1, 1.1), (-1, 0.85)):
        crinkles = 1 + wilt * rng.normal(0, 0.25, len(midrib))
        edge = midrib + side * across * (half_width * crinkles)[:, None]
        pen.polygon(pixels(np.vstack([midrib, edge[::-1]])), colour(green * light), colour(green * 0.6))
        for vein in range(2, 19, 3):
            pen.line(pixels(np.vstack([midrib[vein], edge[vein + 3]])), colour(green * 1.3), 1)
    pen.line(pixels(midrib), colour(green * 1.4), SCALE)


def plant(number: int, wilt: float, seed: int = 0) -> np.ndarray:
    """`number` sets the plant's shape, `wilt` runs from 0 to 1, and `seed` sets the light and the camera's noise."""
    rng = np.random.default_rng(number)
    picture = Image.new("RGB", (SIDE_PX * SCALE, SIDE_PX * SCALE), (222, 220, 212))
    pen = ImageDraw.Draw(picture)
    pen.rectangle(pixels(np.array([0, 365, SIDE_PX, SIDE_PX])), (150, 124, 96))
    pen.polygon(pixels(np.array([145, 300, 255, 300, 240, 385, 160, 385])), (176, 96, 62))
    pen.ellipse(pixels(np.array([141, 289, 259, 311])), (58, 42, 32), (192, 110, 74), 4 * SCALE)
    for lean in (-0.4, 0.4, 0.05):
        stem, _ = curve(np.array([200.0, 302]), rng.uniform(140, 190), lean / 2, lean + np.sign(lean) * 1.5 * wilt)
        pen.line(pixels(stem), (92, 130, 58), 4 * SCALE)
        for turn, node in enumerate(stem[8::3]):
            draw_leaf(pen, node, (-1) ** turn * rng.uniform(0.4, 1.3), wilt, rng)
    camera = np.random.default_rng([number, seed])
    drawn = np.asarray(picture.reduce(SCALE)) * camera.uniform(0.92, 1.05)
    return (drawn + camera.normal(0, 2, drawn.shape)).clip(0, 255).astype(np.uint8)


def draw(folder: Path) -> None:
    for name in ("watered", "today", "camera"):
        (folder / name).mkdir(parents=True)
    for number in range(1, 6):
        Image.fromarray(plant(number, 0)).save(folder / "watered" / f"W{number}.jpg", quality=90)
    for number, (name, wilt) in enumerate(WILT_TODAY.items(), 10):
        Image.fromarray(plant(number, wilt)).save(folder / "today" / f"{name}.jpg", quality=90)
    for hours in PHOTO_HOURS:
        # The middle pot starts to wilt on the third day.
        wilt = np.clip((hours - 48) / 30, 0, 1)
        bench = np.hstack([plant(20, 0, hours), plant(21, wilt, hours), plant(22, 0, hours)])
        taken = FIRST_PHOTO + timedelta(hours=hours)
        Image.fromarray(bench).save(folder / "camera" / f"{taken:%Y%m%d_%H%M}.jpg", quality=90)
    (folder / "pots.csv").write_text(
        "plant,x,y,width,height\nleft,10,10,380,380\nmiddle,410,10,380,380\nright,810,10,380,380\n"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that doesn't exist yet: python examples/draw_plants.py plants")
    draw(Path(sys.argv[1]))
    print(f"Wrote drawings of plants to {sys.argv[1]}.")
