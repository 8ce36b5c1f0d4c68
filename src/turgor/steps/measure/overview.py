"""What a page needs of any number of measured inputs: counts of them all, and a random sample."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from turgor.core.input_counts import InputCounts, Refusal, RunningCounts
from turgor.core.modality import Kind
from turgor.core.samples import PhotoRegion, Photos, Samples
from turgor.design.choices import Choices
from turgor.design.columns import REGION
from turgor.design.design import Design
from turgor.design.resolve import resolve
from turgor.io.tables.stack import stack_tables
from turgor.steps.measure.values import BY_KIND

MOST_SAMPLED = 2000
MOST_BANDS_DRAWN = 250

Part = tuple[Samples, pd.DataFrame]
"""Inputs on the same bands, with their rows of the table."""


@dataclass(eq=False)
class CutPhoto:
    name: str
    regions: dict[str, PhotoRegion] = field(default_factory=dict)
    ok: int = 0
    """How many of them are."""


@dataclass(eq=False, repr=False)
class Overview:
    kind: Kind
    choices: Choices = field(default_factory=Choices)
    """Those that still apply to the selected rows."""
    statuses: Counter[str] = field(default_factory=Counter)
    counts: RunningCounts = field(default_factory=RunningCounts)
    """An input is used if its status is ok."""
    skipped: list[Refusal] = field(default_factory=list)
    """What reading refused, and so has no row."""
    incomplete: Counter[str] = field(default_factory=Counter)
    """The inputs that are ok but have a remark, such as that they lack a measure, by that remark."""
    partly_measured: int = 0
    """How many of the refused inputs, such as canopies, still have the formulas' values."""
    selected_from: int | None = None
    """How many rows the frame had, if the user has since filtered or sliced it."""
    lacked: dict[str, str] = field(default_factory=dict)
    """Each measure that some of the files can't give, with the first one's reason."""
    columns: set[str] = field(default_factory=set)
    drifted: bool = False
    """Whether the inputs as a whole are unlike those that the ready-made model knows."""
    in_training: int = 0
    """How many of the inputs the ready-made model was fitted on."""
    parts: list[Part] = field(default_factory=list)
    """The sampled inputs."""
    cut_photo: CutPhoto | None = None
    """Of the readable photos that were cut into regions, the first with the most that are ok."""
    _latest_photo: CutPhoto | None = None
    _draws: np.ndarray = field(default_factory=lambda: np.empty(0))
    _random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def total(self) -> int:
        return self.statuses.total()

    @property
    def input_counts(self) -> InputCounts:
        return self.counts.total(self.skipped)

    @property
    def left_out(self) -> dict[str, str]:
        return {name: reason for name, reason in self.lacked.items() if name not in self.columns}

    @property
    def sample(self) -> pd.DataFrame:
        return pd.concat([table for _, table in self.parts], ignore_index=True)

    def design(self) -> Design:
        """Of the sample."""
        columns = stack_tables([samples.columns for samples, _ in self.parts])
        ids = [name for samples, _ in self.parts for name in samples.ids]
        return resolve(columns, ids, self.choices, need_days=False, quiet=True)

    def omissions(self) -> list[str]:
        """A sentence for each reason for which measures were left out."""
        sentences = []
        for reason, names in names_by_reason(self.left_out).items():
            what = "every measure" if len(names) == len(BY_KIND[self.kind].MEASURES) else ", ".join(names)
            sentences.append(f"Left out {what}: {reason}.")
        partly_given = [name for name in self.lacked if name not in self.left_out]
        if partly_given:
            sentences.append(f"Only some of the files give {', '.join(partly_given)}. The others' rows say why.")
        return sentences

    def drift_warning(self) -> str:
        module = BY_KIND[self.kind]
        return (
            f"Most of these {self.kind} are unlike those that the model {module.MODEL!r} was made from, so "
            f"{module.MODEL_COLUMNS[0]} is less sure than usual, even where it is given."
        )

    def add(self, samples: Samples, table: pd.DataFrame, left_out: dict[str, str]) -> None:
        self.statuses.update(table["status"])
        self.lacked |= {name: reason for name, reason in left_out.items() if name not in self.lacked}
        self.columns.update(table.columns)
        is_ok = (table["status"] == "ok").to_numpy()
        reasons = table["reason"].to_numpy()
        self.counts.add(samples.ids, is_ok, reasons)
        measures = table.filter([measure.name for measure in BY_KIND[self.kind].MEASURES])
        self.partly_measured += int(measures[~is_ok].notna().any(axis=1).sum())
        self.incomplete.update(reason for reason in reasons[is_ok] if reason)
        self._add_regions(samples, table["status"])
        self.parts.append((samples, table))
        self._draws = np.concatenate([self._draws, self._random.random(len(table))])
        if len(self._draws) > MOST_SAMPLED:
            self._thin()

    def _add_regions(self, samples: Samples, statuses: pd.Series) -> None:
        """A photo's regions come one after another, though not always in one chunk."""
        if not isinstance(samples.inputs, Photos) or REGION not in samples.columns:
            return
        rows = zip(samples.ids, samples.columns[REGION], samples.inputs.sources, statuses, strict=True)
        for input_id, region_name, region, status in rows:
            if not isinstance(region, PhotoRegion) or status == "invalid":
                continue
            name = input_id.removesuffix(f":{region_name}")
            if self._latest_photo is None or self._latest_photo.name != name:
                self._latest_photo = CutPhoto(name)
            self._latest_photo.regions[region_name] = region
            self._latest_photo.ok += status == "ok"
            if self.cut_photo is None or self._latest_photo.ok > self.cut_photo.ok:
                self.cut_photo = self._latest_photo

    def _thin(self) -> None:
        """The rows with the lowest draws are a fair sample, in whatever order the inputs came."""
        kept = self._draws < np.partition(self._draws, MOST_SAMPLED)[MOST_SAMPLED]
        self.parts = kept_rows(self.parts, kept)
        self._draws = self._draws[kept]


def kept_rows(parts: list[Part], is_kept: np.ndarray) -> list[Part]:
    """`is_kept` has a flag for each row of all the parts in turn. A part with no row left is dropped."""
    kept = []
    start = 0
    for samples, table in parts:
        rows = is_kept[start : start + len(table)]
        start += len(table)
        if rows.all():
            kept.append((samples, table))
        elif rows.any():
            kept.append((samples[rows], table[rows].reset_index(drop=True)))
    return kept


def names_by_reason(left_out: dict[str, str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        names.setdefault(reason, []).append(name)
    return names
