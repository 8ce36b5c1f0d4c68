"""What the files that are read together have in common."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from turgor.core.input_counts import Refusal, note_refused
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.io.instruments.clocks import Clocks
from turgor.io.source import UNSTATED, Source


@dataclass
class Remarks:
    """Notes about files, gathered so that ten thousand files with one thing to say make one line."""

    skipped: list[Refusal] = field(default_factory=list)
    files_by_remark: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, remark: str) -> None:
        self.files_by_remark[remark].append(name)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append((name, reason))

    def tell(self) -> None:
        note_refused(self.skipped)
        for remark, names in self.files_by_remark.items():
            note(f"{listing(names, 50)}: {remark}")
        self.files_by_remark.clear()


@dataclass(frozen=True)
class Run:
    """One reading of the data."""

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
