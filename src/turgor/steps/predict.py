"""`turgor predict`: the table of `Model.predict` or `Model.decide`, for any number of inputs.

It is written in bounded memory, and an interrupted run with an output file can be resumed.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice, starmap
from pathlib import Path
from typing import Any

import pandas as pd

from turgor.core.errors import with_flags
from turgor.core.input_counts import InputCounts, RunningCounts
from turgor.core.samples import Samples
from turgor.design.choices import Choices
from turgor.model.assessment import Assessment, gets_prediction
from turgor.model.decisions.plants import PlantTable
from turgor.model.reference.reference import Reference
from turgor.model.reference.season import compared
from turgor.model.scorer import Scorer
from turgor.model.streaming.chunks import Chunks
from turgor.model.streaming.output import write_pieces
from turgor.model.streaming.resume import open_resume_file
from turgor.model.streaming.season import score_season

_ROWS_AT_ONCE = 5000


@dataclass(frozen=True, kw_only=True)
class PredictRun:
    model: Scorer
    model_digest: str
    data: Sequence[Any]
    choices: Choices
    output: Path | None
    """None for standard output."""
    scheduler: str | None = None

    def write_predictions(self, reference: Reference | None, force: bool = False) -> InputCounts:
        """A row for each input."""
        chunks = Chunks(self.data, self.choices)
        counts = RunningCounts()

        def tabulate(samples: Samples, assessment: Assessment) -> pd.DataFrame:
            counts.add(samples.ids, gets_prediction(assessment.status, force), assessment.reasons)
            table = self.model.tabulate(samples, assessment, force)
            return table.assign(reason=table["reason"].map(with_flags))

        with self._scored(chunks) as scored:
            write_pieces(starmap(tabulate, compared(reference, scored, self.choices)), self.output)
        return counts.total(chunks.skipped)

    def write_decisions(self, plants: PlantTable) -> InputCounts:
        """A row for each plant."""
        chunks = Chunks(self.data, self.choices, check_first=plants.check_columns)
        with self._scored(chunks) as scored:
            write_pieces(_as_tables(plants.rows(scored)), self.output)
        return plants.counts.total(chunks.skipped)

    @contextmanager
    def _scored(self, chunks: Chunks) -> Iterator[Iterator[tuple[Samples, Assessment]]]:
        with (
            open_resume_file(self.output, self.model_digest, Assessment) as resume,
            closing(score_season(self.model, chunks, resume, self.scheduler)) as scored,
        ):
            yield scored


def _as_tables(rows: Iterator[dict[str, Any]]) -> Iterator[pd.DataFrame]:
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        table = pd.DataFrame(some)
        # A reason may name an option, which the command spells as a flag.
        yield table.assign(reason=table["reason"].map(with_flags))
