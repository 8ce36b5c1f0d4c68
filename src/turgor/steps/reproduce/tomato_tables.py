"""The tomato runs beside the published figures, and the causes of the differences."""

from collections.abc import Sequence

import numpy as np

from turgor.core.target import Target
from turgor.design.study import Study
from turgor.stats.evaluation import Estimate, NumberCell
from turgor.stats.metrics import class_metrics, metrics
from turgor.steps.reproduce.reproduction import PROTOCOLS, Figures, Runs, TitledRows

ORIGINAL = 2
"""The ratio of the measurements. The authors drew their other files from them."""
# Normal and stressed rows, by imbalance ratio.
TABLE_3 = {1: "189, 189", 2: "246, 132", 10: "340, 38", 50: "370, 8"}
METRICS = ("accuracy", "precision", "mcc", "f1")
TABLE_2 = {
    "plsda": {"training": (0.932, 0.904, 0.85, 0.90), "test": (0.867, 0.829, 0.70, 0.80)},
    "forest": {"training": (0.811, 0.756, 0.58, 0.71), "test": (0.772, 0.684, 0.49, 0.67)},
    "cnn": {"training": (0.900, 0.880, 0.79, 0.87), "test": (0.900, 0.800, 0.74, 0.80)},
    "sp-net": {"training": (0.960, 0.931, 0.91, 0.94), "test": (0.963, 0.980, 0.92, 0.95)},
}
_TARGET = Target("y", "classes", ("0", "1"))


def published_score(method: str, name: str) -> float:
    """A metric on the test rows, from Table 2."""
    return TABLE_2[method]["test"][METRICS.index(name)]


def metric(runs: Sequence[Figures], rows: str, name: str) -> np.ndarray:
    """The metric `name` in each run, from its confusion counts on `rows`, such as "test".

    With no row called stressed, precision and MCC count as 0.
    """
    counts = np.array([run[rows] for run in runs], dtype=float)
    if name == "accuracy":
        return metrics(counts, _TARGET)[name]
    return np.nan_to_num(class_metrics(counts, _TARGET)[name][:, 1])


def table_2(finished: Runs, methods: Sequence[str]) -> TitledRows:
    rows = [["method", "rows", "source", "accuracy", "precision", "MCC", "F1"]]
    for method in methods:
        for part, published in TABLE_2.get(method, {}).items():
            runs = finished.find(protocol="paper", ratio=ORIGINAL, method=method)
            rows.append([method, part, "published", *(f"{value:.3f}" for value in published)])
            rows.append([method, part, PROTOCOLS["paper"], *(_cell(runs, part, name) for name in METRICS)])
        ours = finished.find(protocol="ours", ratio=ORIGINAL, method=method)
        rows.append([method, "test", PROTOCOLS["ours"], *(_cell(ours, "test", name) for name in METRICS)])
    return TitledRows(title="The paper's Table 2", rows=rows)


def imbalance(finished: Runs, methods: Sequence[str]) -> TitledRows:
    names = (*METRICS, "sensitivity")
    rows = [["ratio", "method", "source", "accuracy", "precision", "MCC", "F1", "recall"]]
    for ratio in TABLE_3:
        for method in methods:
            for protocol, source in PROTOCOLS.items():
                runs = finished.find(protocol=protocol, ratio=ratio, method=method)
                if runs:
                    rows.append([str(ratio), method, source, *(_cell(runs, "test", name) for name in names)])
    return TitledRows(
        title="The imbalance study, on test rows (the paper gives it only as a picture, Figure 8)", rows=rows
    )


def copies(studies: dict[int, Study]) -> TitledRows:
    rows = [["ratio", "published: normal, stressed", "in the file", "distinct", "repeated rows"]]
    for ratio, study in studies.items():
        distinct = np.unique(study.copies, return_index=True)[1]
        repeated = len(study.y) - len(distinct)
        rows.append([str(ratio), TABLE_3[ratio], _by_class(study.y), _by_class(study.y[distinct]), str(repeated)])
    return TitledRows(title="The paper's Table 3, and what its files hold", rows=rows)


def causes(finished: Runs, methods: Sequence[str]) -> list[str]:
    found = []
    published = [method for method in methods if method in TABLE_2]
    if published:
        found.append(_luck_of_the_split(finished, published))
        found += [_effect_of_copies(finished, ratio) for ratio in TABLE_3]
    runs = finished.find(protocol="script")
    if runs:
        chosen, highest, last = np.mean([(run["chosen"], run["highest"], run["last"]) for run in runs], axis=0)
        found.append(
            "Choosing on the test rows. The authors' script keeps the epoch with the least loss on its test rows. "
            f"Trained that way for {runs[0]['epochs']} epochs, on plain standardised bands, 1D-SP-Net's test accuracy "
            f"is {chosen:.3f} at that epoch, {highest:.3f} at its luckiest and {last:.3f} at the last "
            "(published: 0.963). Neither protocol above chooses on test rows."
        )
    if {"cnn", "sp-net"} & set(methods):
        found.append(
            "The networks. The paper leaves their kernels, depth and head open, so ours are reconstructions, with "
            "extra input channels, augmentation and one network per tuning fold."
        )
    return [
        *found,
        "The fitting. Under our protocol PLS-DA also tunes its preprocessing, and every method balances the classes "
        "and is calibrated, which raises recall at high ratios.",
        "The test rows. At a ratio, the paper's test rows are as imbalanced as its training rows, so accuracy rises "
        "with the ratio whatever the model does. Ours are the measured rows at every ratio.",
        "What neither protocol can remove: the files were standardised before any split, and they name no plant or "
        "batch, so spectra of one seedling may lie on both sides.",
    ]


def _luck_of_the_split(finished: Runs, methods: Sequence[str]) -> str:
    parts = []
    for method in methods:
        runs = finished.find(protocol="paper", ratio=ORIGINAL, method=method)
        if len(runs) < 2:
            return "The luck of the split. One seed can't show how far that moves MCC: give `seeds=5`."
        mcc = metric(runs, "test", "mcc")
        published = published_score(method, "mcc")
        if published > mcc.max():
            place = "above"
        elif published < mcc.min():
            place = "below"
        else:
            place = "within"
        parts.append(f"{method} {mcc.min():.2f} to {mcc.max():.2f} (the published {published:.2f} is {place} that)")
    rows = sum(runs[0]["test"])
    return f"The luck of the split. With {rows} test rows, the seed alone moves MCC: {'; '.join(parts)}."


def _effect_of_copies(finished: Runs, ratio: int) -> str:
    runs = finished.find(protocol="paper", ratio=ratio)
    every = np.sum([run["test"] for run in runs], axis=0)
    new = np.sum([run["test_without_copies"] for run in runs], axis=0)
    copied = every - new
    sentence = f"Copies, at ratio {ratio}. {copied.sum() / every.sum():.0%} of test rows have a copy in training."
    recall_of_copied, recall_of_new = _recall(copied), _recall(new)
    if recall_of_copied is None or recall_of_new is None:
        return sentence
    return (
        f"{sentence} Over all methods, {recall_of_copied:.0%} of such stressed rows are found, "
        f"and {recall_of_new:.0%} of the others."
    )


def _recall(confusion_counts: np.ndarray) -> float | None:
    """None where no row is stressed."""
    _, _, false_negatives, true_positives = confusion_counts
    stressed = false_negatives + true_positives
    return true_positives / stressed if stressed else None


def _by_class(y: np.ndarray) -> str:
    return ", ".join(str(count) for count in np.bincount(y))


def _cell(runs: Sequence[Figures], rows: str, name: str) -> str:
    """A metric with its 95% interval where the run has one, or else its mean and standard deviation over seeds."""
    if name in runs[0]:
        return Estimate(**runs[0][name]).cell(".3f")
    values = metric(runs, rows, name)
    if len(values) == 1:
        return f"{values[0]:.3f}"
    mean, sd = values.mean(), values.std(ddof=1)
    return NumberCell(f"{mean:.3f} ± {sd:.3f}", value=mean, sd=sd)
