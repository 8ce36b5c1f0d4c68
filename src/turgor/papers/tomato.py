"""The tomato paper's Table 2 and imbalance study, under its protocol and under ours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import track
from turgor.core.study import Study
from turgor.core.task import Options
from turgor.io import read
from turgor.methods.registry import find_method
from turgor.papers import tomato_tables as tables
from turgor.papers.journal import Journal, fingerprint
from turgor.papers.result import PROTOCOLS, Result
from turgor.papers.tomato_files import ORIGINAL, TABLE_2, changed, find_files
from turgor.papers.tomato_runs import our_run, paper_run, script_run
from turgor.training.study import design

METHODS = (*TABLE_2, "auto")
_SOURCES = PROTOCOLS | {"script": "the authors' script"}


def reproduce(
    data: Path | None, options: Options, methods: Sequence[str] = METHODS, seeds: int = 5, fresh: bool = False
) -> Result:
    methods = list(dict.fromkeys(methods))
    for method in methods:
        try:
            find_method("spectra", method)
        except InputError as error:
            raise InputError(f"{error}\nWith `methods='plsda,forest,auto'` it needs no extra.") from None
    files = find_files(data)
    studies = {ratio: _study(path) for ratio, path in files.items()}
    prints, original = {ratio: fingerprint(study) for ratio, study in studies.items()}, studies[ORIGINAL]

    jobs = []
    for ratio, study in studies.items():
        for method in methods:
            ours = replace(options, method=method)
            thinned = None if ratio == ORIGINAL else ratio
            jobs.append(("ours", ratio, prints[ORIGINAL], ours, partial(our_run, original, ours, thinned)))
            for seed in range(options.seed, options.seed + seeds) if method in TABLE_2 else ():
                theirs = replace(ours, seed=seed)
                jobs.append(("paper", ratio, prints[ratio], theirs, partial(paper_run, study, theirs)))
                if (method, ratio) == ("sp-net", ORIGINAL):
                    jobs.append(("script", ratio, prints[ratio], theirs, partial(script_run, study, theirs)))
    journal = Journal(fresh)
    for protocol, ratio, data_print, chosen, work in track(jobs, "Runs"):
        labels = {"protocol": protocol, "ratio": ratio, "method": chosen.method, "seed": chosen.seed}
        journal.run(labels, data_print, chosen, work)

    distinct = len(np.unique(original.copies))
    spread = f"These are means over {seeds} seeds, ± their standard deviation." if seeds > 1 else "One seed was run."
    notes = [
        f"The paper's protocol: each of its four files is split 80/20 within each class, and 10-fold cross-validation "
        f"on the 80% tunes the model and gives the training figures. {spread} "
        "PLS-DA and the forest are plain, as published.",
        f"Our protocol: nested 5-fold cross-validation on the {len(original.y)} measured rows ({distinct} distinct), "
        "with copies in one fold and nothing chosen on test rows. The methods are those of `turgor train`. For a "
        "ratio, only the training folds are thinned. Brackets hold 95% intervals.",
        "Precision, F1 and recall are those of the stressed class.",
        *(f"{name} differs from the authors' file." for name in changed(files)),
        *journal.notes(),
    ]
    first = journal.find(ratio=ORIGINAL, seed=options.seed)
    return Result(
        title="1D-SP-Net: early drought stress in tomato",
        notes=notes,
        tables=[tables.table_2(journal, methods), tables.imbalance(journal, methods), tables.copies(studies)],
        causes=tables.causes(journal, methods),
        curves=[
            {"title": f"{run['method']}, {_SOURCES[run['protocol']]}", "points": run["curves"]}
            for run in first
            if run.get("curves")
        ],
        runs=[{name: value for name, value in run.items() if name != "curves"} for run in journal.runs],
    )


def _study(path: Path) -> Study:
    samples = read(path)
    if samples.kind != "spectra" or set(samples.columns.get("y", ())) != {"0", "1"}:
        raise InputError(f"{path} should hold spectra, and 0 or 1 in a column 'y'. Use the authors' file.")
    return design(samples, "y")
