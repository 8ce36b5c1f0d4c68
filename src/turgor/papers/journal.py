"""Finished runs, kept so that an interrupted reproduction carries on where it stopped."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from importlib.metadata import version

from turgor.core.files import atomic_path, cache_folder, file_digest
from turgor.core.study import Study
from turgor.core.task import Options
from turgor.papers.result import Figures


@dataclass
class Journal:
    fresh: bool = False
    """Whether to run again what was finished before."""
    runs: list[Figures] = field(default_factory=list)
    reused: int = 0

    def run(self, labels: Figures, data: str, options: Options, work: Callable[[], Figures]) -> None:
        """Add `labels` and the result of `work`, which must depend only on the labels, the data and the options."""
        weights = options.weights and file_digest(options.weights)
        key = hashlib.sha256(repr((version("turgor"), labels, data, options, weights)).encode()).hexdigest()
        path = cache_folder("reproduce") / f"{key[:32]}.json"
        if path.exists() and not self.fresh:
            self.reused += 1
        else:
            figures = json.dumps(work(), default=asdict)
            with atomic_path(path) as draft:
                draft.write_text(figures, encoding="utf-8")
        self.runs.append(labels | json.loads(path.read_text(encoding="utf-8")))

    def find(self, **labels: object) -> list[Figures]:
        return [run for run in self.runs if labels.items() <= run.items()]

    def notes(self) -> list[str]:
        reused = f"{self.reused} of {len(self.runs)} runs were finished earlier. To run them again, give `fresh=`."
        return [reused] if self.reused else []


def fingerprint(study: Study) -> str:
    """Differs whenever the inputs, labels or plants do."""
    return hashlib.sha256(study.named.tobytes() + repr((study.sha256, study.target)).encode()).hexdigest()
