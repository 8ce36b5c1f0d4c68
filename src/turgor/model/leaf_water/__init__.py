"""The ready-made model `leaf-water`, whose files ship with turgor. scripts/build_leaf_water.py makes them."""

from functools import cache
from pathlib import Path

from turgor.model.leaf_water.by_range import ByRange
from turgor.model.model import read_model

RANGES_NM = ((1010, 1650), (1010, 1330, 1490, 1650), (1350, 2150), (500, 980), (650, 980))
"""The ends of each part's stretches, the most accurate part first. The second does without the water vapour band.

Bands outside the first differ more between instruments than they tell of water.
"""


def part_file(range_nm: tuple[int, ...]) -> Path:
    return Path(__file__).with_name(f"leaf-water-{'-'.join(map(str, range_nm))}.turgor")


@cache
def load() -> ByRange:
    return ByRange.of([read_model(part_file(range_nm)) for range_nm in RANGES_NM])
