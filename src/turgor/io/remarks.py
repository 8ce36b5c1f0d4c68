"""Notes about files, gathered so that ten thousand files with one thing to say make one line."""

from collections import defaultdict
from dataclasses import dataclass, field

from turgor.core.progress import note
from turgor.core.wording import listing


@dataclass
class Remarks:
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
