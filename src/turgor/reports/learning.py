"""Learning curves: by epoch for a network, and by the number of plants."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.finding import Finding
from turgor.core.wording import capital
from turgor.reports.chart import BLUE, RED, Chart


def by_plants(findings: Sequence[Finding], group: str | None) -> list[Chart]:
    """None unless the audit measured it."""
    return [_by_plants(each, "plants" if group else "samples") for each in findings if each.code == "learning_curve"]


def by_epoch(curves: Sequence[Mapping[str, float]], method: str) -> list[Chart]:
    """None for a method without epochs."""
    return [_by_epoch(curves, method, name) for name in ("loss", "accuracy") if curves and f"train_{name}" in curves[0]]


def _by_plants(finding: Finding, units: str) -> Chart:
    rows = [(point["plants"], point["score"]) for point in finding.evidence["curve"]]
    metric = finding.evidence["metric"]

    def draw(axes: Axes) -> None:
        counts, scores = zip(*rows, strict=True)
        axes.plot(counts, scores, "o-", color=BLUE, clip_on=False)
        axes.set(xlabel=f"Training {units}", ylabel=f"{capital(metric)}, held out")
        axes.set(xlim=(0, None), ylim=(min(0, *scores), 1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")

    caption = f"From a quick probe model, so go by its slope and not its height. {finding.remedy}"
    return Chart(f"Score by number of {units}", caption, draw, rows=[(units, metric), *rows])


def _by_epoch(curves: Sequence[Mapping[str, float]], method: str, name: str) -> Chart:
    rows = [(point["epoch"], point[f"train_{name}"], point[f"validation_{name}"]) for point in curves]
    epochs, training, validation = zip(*rows, strict=True)

    def draw(axes: Axes) -> None:
        marker = "o" if len(epochs) < 15 else ""
        axes.plot(epochs, training, color=BLUE, linestyle=(0, (4, 1.5)), marker=marker, label="training")
        axes.plot(epochs, validation, color=RED, marker=marker, label="validation")
        axes.set(xlabel="Epoch", ylabel="Loss (no unit)" if name == "loss" else "Accuracy (share right)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    caption = (
        "One network, before calibration and with the classes weighted equally in its loss, so tables may differ. "
        "The validation rows chose the epoch to keep, so they are no test."
    )
    return Chart(
        f"{name.capitalize()} of {method} by epoch",
        caption,
        draw,
        2.6,
        rows=[("epoch", "training", "validation"), *rows],
    )
