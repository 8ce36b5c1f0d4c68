"""The tomato paper's Table 2 and imbalance study, under its protocol and under ours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from turgor.core.errors import InputError, require_extra
from turgor.core.files import atomic_path, cache_folder, file_digest
from turgor.core.progress import OnProgress, note, reporting, track
from turgor.core.task import Options, Task
from turgor.design.study import Study
from turgor.io import read
from turgor.methods.forest import TREES
from turgor.methods.pls import MAX_COMPONENTS, components
from turgor.methods.registry import choose_methods
from turgor.stats.splits import Split, folds
from turgor.steps.compare import score_method
from turgor.steps.reproduce import tomato_tables as tables
from turgor.steps.reproduce.reproduction import PROTOCOLS, Figures, Reproduction, Runs, fingerprint
from turgor.steps.reproduce.tomato_tables import ORIGINAL, TABLE_2
from turgor.training.study import make_study, task_for

URL = "https://raw.githubusercontent.com/tariyktu/1D-SP-Net/619e1a2d3e61e6aab9f3d8b1c7962e75278ca071/Datasets/"
# By imbalance ratio.
SHA256 = {
    1: "ffb00cbf08f8faddfd89718d8c2834504a4dc63c70800dbcbb02ec17e0b44a5e",
    2: "e5d9c6f672ce44c5f999d029ab9ff3aef1072392d173b2ef7304d5594e7154c6",
    10: "9a1c699ae98de2c41cc35556a597ce72695f7f6775c843d4aa32b42fca91488a",
    50: "18bbe5f347eff3ba83317753ad49757e28ca0ce3b2905b30bc53f85a51e56c4b",
}
_DOWNLOAD_TIMEOUT_S = 30
TEST_SHARE = 0.2
TUNING_FOLDS = 10
# The authors' script runs 1,000. The training rows are learnt by heart long before.
SCRIPT_EPOCHS = 200
METHODS = (*TABLE_2, "auto")
_SOURCES = PROTOCOLS | {"script": "the authors' script"}


def reproduce_tomato(
    data: str | Path | None = None,
    *,
    methods: Sequence[str] | None = None,
    seeds: int = 5,
    seed: int = 0,
    epochs: int | None = None,
    schedule: str = "auto",
    fresh: bool = False,
    progress: OnProgress | None = None,
) -> Reproduction:
    """Run the 1D-SP-Net paper's Table 2 and imbalance study. It resumes if interrupted.

    Args:
        data: The folder of the authors' four files. By default they are downloaded (4 MB).
        methods: Any of "plsda", "forest", "cnn", "sp-net" and "auto". By default, all.
        seeds: How many splits to make under the paper's protocol.
        seed: The first of those seeds, and that of our protocol.
        epochs: The most epochs for each network.
        schedule: "paper" trains the networks by the published recipe.
        fresh: Run everything again, even what was finished earlier.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        A `Reproduction`, with `tables`, `causes`, `to_frame()` and `plot()`. `turgor.report` writes it as a page.

    Example:
        >>> turgor.reproduce_tomato(methods=["plsda", "forest"], seeds=3).to_frame()
    """
    if seeds < 1:
        raise InputError(f"The paper's protocol can't be run {seeds} times. Give `seeds=` 1 or more.")
    if isinstance(methods, str):
        methods = [methods]
    methods = list(dict.fromkeys(methods or METHODS))
    options = Options(seed=seed, epochs=epochs, schedule=schedule)
    if {"cnn", "sp-net"} & set(methods):
        require_extra("deep", "Unless `methods=` leaves out cnn and sp-net, this")
    choose_methods("spectra", methods, options)
    with reporting(progress):
        return _reproduce(find_files(Path(data) if data else None), options, methods, seeds, fresh)


def find_files(data: Path | None) -> dict[int, Path]:
    """Each ratio's file: in the folder `data`, or in its Datasets folder as the authors keep them, or downloaded."""
    if data is None:
        return {ratio: _download(ratio) for ratio in SHA256}
    if data.is_file():
        folder = data.parent
    elif (data / "Datasets").is_dir():
        folder = data / "Datasets"
    else:
        folder = data
    files = {ratio: folder / _file_name(ratio) for ratio in SHA256}
    missing = [path.name for path in files.values() if not path.is_file()]
    if missing:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}. Give `data=` the folder of the authors' four files, "
            "or leave it out to download them."
        )
    return files


@dataclass(frozen=True)
class _Job:
    protocol: str
    ratio: int
    data: str
    """The fingerprint of the study that it runs on."""
    options: Options
    work: Callable[[], Figures]


def _reproduce(
    files: dict[int, Path], options: Options, methods: Sequence[str], seeds: int, fresh: bool
) -> Reproduction:
    studies = {ratio: _study(path) for ratio, path in files.items()}
    runs = Runs(fresh)
    for job in track(list(_jobs(studies, options, methods, seeds)), "Runs"):
        labels = {"protocol": job.protocol, "ratio": job.ratio, "method": job.options.method, "seed": job.options.seed}
        runs.add(labels, job.data, job.options, job.work)
    return Reproduction(
        paper="tomato",
        title="1D-SP-Net: early drought stress in tomato",
        notes=_notes(files, studies[ORIGINAL], seeds) + runs.notes(),
        tables=[tables.table_2(runs, methods), tables.imbalance(runs, methods), tables.copies(studies)],
        causes=tables.causes(runs, methods),
        curves=[
            {"title": f"{run['method']}, {_SOURCES[run['protocol']]}", "points": run["curves"]}
            for run in runs.find(ratio=ORIGINAL, seed=options.seed)
            if run.get("curves")
        ],
        runs=runs.without_curves(),
    )


def _jobs(studies: dict[int, Study], options: Options, methods: Sequence[str], seeds: int) -> Iterator[_Job]:
    fingerprints = {ratio: fingerprint(study) for ratio, study in studies.items()}
    for ratio, study in studies.items():
        for method in methods:
            ours = replace(options, method=method)
            thinned_to = None if ratio == ORIGINAL else ratio
            work = partial(our_run, studies[ORIGINAL], ours, thinned_to)
            yield _Job("ours", ratio, fingerprints[ORIGINAL], ours, work)
            if method not in TABLE_2:
                continue
            for seed in range(options.seed, options.seed + seeds):
                theirs = replace(ours, seed=seed)
                yield _Job("paper", ratio, fingerprints[ratio], theirs, partial(paper_run, study, theirs))
                if method == "sp-net" and ratio == ORIGINAL:
                    yield _Job("script", ratio, fingerprints[ratio], theirs, partial(script_run, study, theirs))


def _notes(files: dict[int, Path], original: Study, seeds: int) -> list[str]:
    distinct = len(np.unique(original.copies))
    spread = f"These are means over {seeds} seeds, ± their standard deviation." if seeds > 1 else "One seed was run."
    notes = [
        f"The paper's protocol: each of its four files is split 80/20 within each class, and 10-fold cross-validation "
        f"on the 80% tunes the model and gives the training figures. {spread} "
        "PLS-DA and the forest are plain, as published.",
        f"Our protocol: nested 5-fold cross-validation on the {len(original.y)} measured rows ({distinct} distinct), "
        "with copies in one fold and nothing chosen on test rows. The methods are those of `turgor train`. For a "
        "ratio, only the training folds are thinned. Brackets hold 95% intervals.",
        "The files name no plants, so each distinct row is taken as another plant. If a seedling was scanned more "
        "than once, both protocols flatter.",
        "Precision, F1 and recall are those of the stressed class.",
    ]
    for ratio, path in files.items():
        if file_digest(path) != SHA256[ratio]:
            notes.append(f"{path.name} differs from the authors' file.")
    return notes


def _study(path: Path) -> Study:
    samples = read(path)
    if samples.kind != "spectra" or set(samples.columns.get("y", ())) != {"0", "1"}:
        raise InputError(f"{path} should hold spectra, and 0 or 1 in a column 'y'. Use the authors' file.")
    # The files name no plants, so each row has to stand for one, as in the paper. The notes say so.
    return make_study(samples, "y", independent_rows=True)


def split_within_classes(y: np.ndarray, seed: int) -> Split:
    """The paper's 80/20 split, which takes no notice of copies."""
    rng = np.random.default_rng(seed)
    drawn = []
    for code in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == code))
        drawn.append(rows[: max(1, round(TEST_SHARE * len(rows)))])
    test = np.sort(np.concatenate(drawn))
    return np.setdiff1d(np.arange(len(y)), test), test


def paper_run(study: Study, options: Options) -> Figures:
    """Confusion counts for the training rows as tuning held them out, the test rows, and those of them with no copy."""
    _, task = task_for(study, options)
    task = replace(task, plants=np.arange(len(study.y)))  # the paper's folds don't keep copies together
    train, test = split_within_classes(task.y, options.seed)
    held_out, scores, curves = _tuned(task[train], np.asarray(task.x[test]))
    new = ~np.isin(study.copies[test], study.copies[train])
    return {
        "training": _confusion_counts(task.y[train], held_out.argmax(axis=1)),
        "test": _confusion_counts(task.y[test], scores.argmax(axis=1)),
        "test_without_copies": _confusion_counts(task.y[test[new]], scores[new].argmax(axis=1)),
        "curves": curves,
    }


def script_run(study: Study, options: Options) -> Figures:
    """1D-SP-Net as the authors' script trains it, with the test rows choosing the epoch."""
    from turgor.nets.spectral import fit_splits

    _, task = task_for(study, replace(options, schedule="paper", epochs=options.epochs or SCRIPT_EPOCHS))
    details = fit_splits(task, [split_within_classes(task.y, options.seed)]).details
    accuracies = [point["validation_accuracy"] for point in details["curves"]]
    return {
        "chosen": accuracies[details["best_epoch"] - 1],
        "last": accuracies[-1],
        "highest": max(accuracies),
        **details,
    }


def our_run(study: Study, options: Options, ratio: int | None) -> Figures:
    """Nested cross-validation with copies kept together, as in `turgor compare`."""
    _, task = task_for(study, options)
    entry, _ = score_method(study, task, ratio)
    return {"test": np.ravel(entry.held_out.confusion).tolist(), "mcc": entry.held_out.metrics["mcc"]}


def _tuned(task: Task, new: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[dict[str, float]]]:
    """Held-out scores of the training rows, scores of `new`, and any learning curves.

    PLS-DA and the forest are as plain as the paper's: no preprocessing, class weights or calibration.
    """
    x, y, seed = np.asarray(task.x), task.columns(), task.options.seed
    splits = list(folds(task.y, task.plants, seed, TUNING_FOLDS))
    if task.options.method == "forest":
        forest = RandomForestClassifier(TREES, oob_score=True, random_state=seed).fit(x, task.y)
        return forest.oob_decision_function_, forest.predict_proba(new), []
    if task.options.method == "plsda":
        held_out = np.empty((MAX_COMPONENTS, *y.shape))
        for train, test in splits:
            held_out[:, test] = components(x[train], y[train], np.ones(len(train))).path(x[test])
        best = ((held_out - y) ** 2).sum(axis=(1, 2)).argmin()
        return held_out[best], components(x, y, np.ones(len(x))).path(new)[best], []
    from turgor.nets.spectral import fit_splits

    fit = fit_splits(task, splits)
    return fit.held_out, fit.scores(new), fit.details["curves"]


def _confusion_counts(truth: np.ndarray, predicted: np.ndarray) -> list[int]:
    """True negatives, false positives, false negatives and true positives."""
    return np.bincount(2 * truth + predicted, minlength=4).tolist()


def _file_name(ratio: int) -> str:
    return f"prospe_IR{ratio}.csv"


def _download(ratio: int) -> Path:
    from huggingface_hub import get_session

    path = cache_folder("tomato") / _file_name(ratio)
    if path.exists() and file_digest(path) == SHA256[ratio]:
        return path
    url = URL + path.name
    note(f"Downloading {url}")
    try:
        response = get_session().get(url, follow_redirects=True, timeout=_DOWNLOAD_TIMEOUT_S)
        response.raise_for_status()
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        raise _not_downloaded(url, type(error).__name__) from error
    if sha256(response.content).hexdigest() != SHA256[ratio]:
        raise _not_downloaded(url, "it has the wrong checksum")
    with atomic_path(path) as draft:
        draft.write_bytes(response.content)
    return path


def _not_downloaded(url: str, cause: str) -> InputError:
    return InputError(
        f"Can't download {url} ({cause}). Fetch the four files yourself, and give their folder as `data=`."
    )
