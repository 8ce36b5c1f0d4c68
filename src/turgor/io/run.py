"""What the files that are read together have in common."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Spectra
from turgor.core.wording import listing
from turgor.io.instruments import format_of
from turgor.io.instruments.clocks import Clocks
from turgor.io.layouts import Part, spectra_in
from turgor.io.source import UNSTATED, Source
from turgor.io.tables.table import SUFFIXES, open_table
from turgor.io.tables.text import head
from turgor.spectra.named_bands import named_band
from turgor.spectra.units import Scale, find_scale, is_doubtful

_TABLES_COMPARED = 30


@dataclass
class Remarks:
    """Notes about files, gathered so that ten thousand files with one thing to say make one line."""

    skipped: list[tuple[str, str]] = field(default_factory=list)
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, remark: str) -> None:
        self.files[remark].append(name)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append((name, reason))
        self.add(name, f"skipped: {reason}")

    def tell(self) -> None:
        for remark, names in self.files.items():
            note(f"{listing(names, 50)}: {remark}")
        self.files.clear()


@dataclass(frozen=True)
class Run:
    source: Source = UNSTATED
    paths: Sequence[Path] = ()
    """All of the files, for what no single one settles."""
    alone: bool = True
    """DATA is a single item, so a row's number is enough to name it."""
    raw: bool = False
    """Give the detector's signal in place of reflectance."""
    remarks: Remarks = field(default_factory=Remarks)

    @cached_property
    def clocks(self) -> Clocks:
        return Clocks(self.paths)

    @cached_property
    def scales(self) -> set[Scale | None]:
        """Those of the tables that leave no doubt."""
        tables = [path for path in self.paths if path.suffix.lower() in SUFFIXES] if len(self.paths) > 1 else []
        parts = filter(None, map(first_part, tables[:: len(tables) // _TABLES_COMPARED + 1]))
        guessed = [part for part in parts if {*part.marks()} <= {"", "reflectance"} and part.full_scale is None]
        return {scale_of(part.spectra) for part in guessed if not is_doubtful(part.spectra.values)}


def first_part(path: Path) -> Part | None:
    """None unless the file is a table of spectra."""
    with suppress(InputError):
        if path.suffix.lower() in SUFFIXES and not format_of(path, head(path)):
            return next(spectra_in(open_table(path)), None)
    return None


def scale_of(spectra: Spectra) -> Scale | None:
    return find_scale(spectra.values, spectra.wavelengths_nm is not None or all(map(named_band, spectra.bands)))
