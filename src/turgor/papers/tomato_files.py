"""The tomato paper's four data files, and its published figures."""

from pathlib import Path

import pooch

from turgor.core.errors import InputError
from turgor.core.files import cache_folder
from turgor.core.progress import note

URL = "https://raw.githubusercontent.com/tariyktu/1D-SP-Net/619e1a2d3e61e6aab9f3d8b1c7962e75278ca071/Datasets/"
# By imbalance ratio. IR2 holds the measurements; the authors drew the others from it.
ORIGINAL = 2
SHA256 = {
    1: "ffb00cbf08f8faddfd89718d8c2834504a4dc63c70800dbcbb02ec17e0b44a5e",
    2: "e5d9c6f672ce44c5f999d029ab9ff3aef1072392d173b2ef7304d5594e7154c6",
    10: "9a1c699ae98de2c41cc35556a597ce72695f7f6775c843d4aa32b42fca91488a",
    50: "18bbe5f347eff3ba83317753ad49757e28ca0ce3b2905b30bc53f85a51e56c4b",
}
METRICS = ("accuracy", "precision", "mcc", "f1")
TABLE_2 = {
    "plsda": {"training": (0.932, 0.904, 0.85, 0.90), "test": (0.867, 0.829, 0.70, 0.80)},
    "forest": {"training": (0.811, 0.756, 0.58, 0.71), "test": (0.772, 0.684, 0.49, 0.67)},
    "cnn": {"training": (0.900, 0.880, 0.79, 0.87), "test": (0.900, 0.800, 0.74, 0.80)},
    "sp-net": {"training": (0.960, 0.931, 0.91, 0.94), "test": (0.963, 0.980, 0.92, 0.95)},
}


def find_files(data: Path | None) -> dict[int, Path]:
    """Each ratio's file: in the folder `data`, or in its Datasets folder as the authors keep them, or downloaded."""
    if data is None:
        return {ratio: _download(ratio) for ratio in SHA256}
    folder = data.parent if data.is_file() else data / "Datasets" if (data / "Datasets").is_dir() else data
    files = {ratio: folder / _name(ratio) for ratio in SHA256}
    if missing := [path.name for path in files.values() if not path.is_file()]:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}. Give `data=` the folder of the authors' four files, "
            "or leave it out to download them."
        )
    return files


def changed(files: dict[int, Path]) -> list[str]:
    """The names of the files that are not, byte for byte, the authors'."""
    return [path.name for ratio, path in files.items() if pooch.file_hash(str(path)) != SHA256[ratio]]


def _name(ratio: int) -> str:
    return f"prospe_IR{ratio}.csv"


def _download(ratio: int) -> Path:
    name, folder = _name(ratio), cache_folder("tomato")
    if not (folder / name).exists():
        note(f"Downloading {URL}{name}")
    try:
        return Path(pooch.create(folder, URL, registry={name: SHA256[ratio]}).fetch(name))
    except (OSError, ValueError) as error:
        cause = "it has the wrong checksum" if "hash" in str(error) else type(error).__name__
        raise InputError(
            f"Can't download {URL}{name} ({cause}). Fetch the four files yourself, and give their folder as `data=`."
        ) from error
