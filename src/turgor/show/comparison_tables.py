"""A comparison at one ratio as rows of text, for the terminal and for pages. Each table's first row is its header."""

from collections.abc import Sequence

from turgor.show.verdict import caution, error_format
from turgor.stats.evaluation import METRIC_NAMES
from turgor.steps.compare import MethodResult


def score_table(entries: Sequence[MethodResult]) -> list[list[str]]:
    best = entries[0].held_out
    rarest = min(best.classes, key=lambda name: best.classes[name].samples, default=None)
    other_headings = ["RMSE"] if rarest is None else ["accuracy", f"recall of {rarest}"]
    headline = METRIC_NAMES[best.headline]
    rows = [["method", f"held-out {headline}", "in training", "gap", *other_headings, "seconds per fit"]]
    for entry in entries:
        held_out = entry.held_out
        row = [entry.method, held_out.score.cell(), f"{entry.training[best.headline]:.2f}", f"{entry.gap:.2f}"]
        if rarest is None:
            row.append(format(held_out.metrics["rmse"].value, error_format(best)))
        else:
            recall = held_out.classes[rarest].metrics.get("sensitivity")
            row.append(f"{held_out.metrics['accuracy'].value:.2f}")
            row.append(f"{recall.value:.2f}" if recall else "-")
        rows.append([*row, f"{entry.seconds:.1f}"])
    return rows


def peach_table(entries: Sequence[MethodResult]) -> list[list[str]]:
    """The peach paper's Table 3, with the differences of its equations 6 and 7."""
    accuracies = ["training %", "validation %", "test %", "gap, points"]
    rows = [["method", "minutes", "epochs", *accuracies, "training loss", "validation loss", "test loss", "gap"]]
    for entry in entries:
        row = [entry.method, f"{entry.seconds / 60:.1f}", f"{entry.epochs:.0f}" if entry.epochs else "-"]
        training, validation = entry.training["accuracy"], entry.tuning["accuracy"]
        test = entry.held_out.metrics["accuracy"].value
        row += [f"{100 * accuracy:.1f}" for accuracy in (training, validation, test, training - validation)]
        training, validation = entry.training["loss"], entry.tuning["loss"]
        row += [f"{loss:.2f}" for loss in (training, validation, entry.held_out_loss, training - validation)]
        rows.append(row)
    return rows


def conclusions(entries: Sequence[MethodResult]) -> list[str]:
    """Any reason not to act on the best method, and then its leads."""
    return [*caution(entries[0].held_out, subject="the best method"), *leads(entries)]


def leads(entries: Sequence[MethodResult]) -> list[str]:
    """Whether the best method's lead over each other one is real."""
    best = entries[0]
    sentences = []
    for entry in entries[1:]:
        assert entry.behind
        meaning = "a significant lead" if entry.behind.low > 0 else "which could be chance"
        sentences.append(f"{best.method} leads {entry.method} by {entry.behind}, {meaning}.")
    return sentences


def remarks(entries: Sequence[MethodResult]) -> list[str]:
    if not any(entry.frozen_features for entry in entries):
        return []
    return [
        "The times of auto and fast leave out their frozen features, which are computed once for all folds. "
        "To predict, auto takes several times as long as fast."
    ]
