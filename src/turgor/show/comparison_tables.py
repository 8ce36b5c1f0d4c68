"""A comparison at one ratio as rows of text, for the terminal and for pages. Each table's first row is its header."""

from collections.abc import Sequence

from turgor.core.wording import decimals
from turgor.show.verdict import caution
from turgor.stats.evaluation import METRIC_NAMES
from turgor.steps.compare import MethodResult


def score_table(entries: Sequence[MethodResult]) -> list[list[str]]:
    first = entries[0].held_out
    name = METRIC_NAMES[first.headline]
    rarest = min(first.classes, key=lambda each: first.classes[each].samples, default=None)
    others = ["RMSE"] if rarest is None else ["accuracy", f"recall of {rarest}"]
    rows = [["method", f"held-out {name}", "in training", "gap", *others, "seconds a fit"]]
    for entry in entries:
        metrics = entry.held_out.metrics
        if rarest is None:
            others = [f"{metrics['rmse'].value:.{decimals(first.metrics['rmse'].value)}f}"]
        else:
            recall = entry.held_out.classes[rarest].metrics.get("sensitivity")
            others = [f"{metrics['accuracy'].value:.2f}", f"{recall.value:.2f}" if recall else "-"]
        figures = [f"{metrics[first.headline]}", f"{entry.training[first.headline]:.2f}", f"{entry.gap:.2f}"]
        rows.append([entry.method, *figures, *others, f"{entry.seconds:.1f}"])
    return rows


def peach_table(entries: Sequence[MethodResult]) -> list[list[str]]:
    """The peach paper's Table 3, with the differences of its equations 6 and 7."""
    accuracies = ["training %", "validation %", "test %", "gap, points"]
    rows = [["method", "minutes", "epochs", *accuracies, "training loss", "validation loss", "test loss", "gap"]]
    for entry in entries:
        row = [entry.method, f"{entry.seconds / 60:.1f}", f"{entry.epochs:.0f}" if entry.epochs else "-"]
        for key, test, spec in (
            ("accuracy", entry.held_out.metrics["accuracy"].value, ".1%"),
            ("loss", entry.held_out_loss, ".2f"),
        ):
            training, validation = entry.training[key], entry.tuning[key]
            row += [f"{figure:{spec}}".rstrip("%") for figure in (training, validation, test, training - validation)]
        rows.append(row)
    return rows


def leads(entries: Sequence[MethodResult]) -> list[str]:
    """Whether the best method's lead over each other one is real."""
    best = entries[0]
    sentences = caution(best.held_out)
    for entry in entries[1:]:
        assert entry.behind
        meaning = "a real lead" if entry.behind.low > 0 else "which could be chance"
        sentences.append(f"{best.method} leads {entry.method} by {entry.behind}, {meaning}.")
    return sentences


def remarks(entries: Sequence[MethodResult]) -> list[str]:
    if not any(entry.frozen_features for entry in entries):
        return []
    return [
        "The times of auto and fast leave out their frozen features, which are computed once for all folds. "
        "To predict, auto takes several times as long as fast."
    ]
