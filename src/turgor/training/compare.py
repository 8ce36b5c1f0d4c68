"""Methods side by side, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from turgor.audit import audit
from turgor.core.errors import InputError, has_extra
from turgor.core.evaluation import Scored
from turgor.core.finding import Finding
from turgor.core.modality import Kind
from turgor.core.samples import Samples
from turgor.core.study import Study
from turgor.core.task import Options
from turgor.methods.registry import METHODS, find_method
from turgor.model.manifest import Provenance
from turgor.stats.evaluation import lead
from turgor.training.data import gather, take_join
from turgor.training.entry import Entry, run_entry
from turgor.training.provenance import provenance
from turgor.training.study import design, task_for


@dataclass(frozen=True, eq=False)
class Comparison:
    entries: tuple[Entry, ...]
    """By ratio, then from best to worst."""
    findings: tuple[Finding, ...]
    provenance: Provenance
    study: Study = field(repr=False)
    scored: Scored = field(repr=False)
    """The held-out rows of the first entry."""


def compare(
    *data: Any,
    target: Any = None,
    group: Any = None,
    order: Sequence[str] | None = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    methods: Sequence[str] | None = None,
    imbalance: Sequence[float] | None = None,
    **options: Any,
) -> Comparison:
    """Cross-validate several methods on the same folds. The data arguments and `options` are those of `train`."""
    samples, target, group = gather(data, target, group, labels, wavelengths_nm, **take_join(options))
    return run_comparison(samples, target, group, order, Options(**options), methods, imbalance)


def run_comparison(
    samples: Samples,
    target: str | None,
    group: str | None,
    order: Sequence[str] | None,
    options: Options,
    methods: Sequence[str] | None = None,
    imbalance: Sequence[float] | None = None,
) -> Comparison:
    kind = samples.kind
    methods = list(dict.fromkeys(methods or _default_methods(kind)))
    for method in methods:
        find_method(kind, method)
    imbalance = list(dict.fromkeys(imbalance or ()))
    study = design(samples, target, group, order)
    if imbalance and (study.target.is_value or not all(1 <= ratio < np.inf for ratio in imbalance)):
        raise InputError("`imbalance=` needs a target of classes, and ratios of 1 or more, such as 1,10,50.")
    tasks = {method: task_for(study, replace(options, method=method))[1] for method in methods}

    ranked: list[tuple[Entry, Scored]] = []
    for ratio in imbalance or (None,):
        ranked += _rank([run_entry(study, task, ratio) for task in tasks.values()])
    best, scored = ranked[0]
    findings = audit(study, tasks[best.method], scored, best.held_out)
    made = provenance(study, options.seed, methods)
    return Comparison(tuple(entry for entry, _ in ranked), findings, made, study, scored)


def _rank(results: list[tuple[Entry, Scored]]) -> list[tuple[Entry, Scored]]:
    best, *others = sorted(results, key=lambda result: -result[0].held_out.metrics[result[1].target.headline].value)
    return [best, *((replace(entry, behind=lead(best[1], rows)), rows) for entry, rows in others)]


def _default_methods(kind: Kind) -> list[str]:
    if kind == "photos":
        return ["auto", "fast"]  # each network takes hours without a GPU, so it runs only when named
    return [name for name, (_, extra) in METHODS[kind].items() if not extra or has_extra(extra)]
