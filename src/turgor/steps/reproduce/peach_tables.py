"""The peach runs beside the published figures."""

from collections.abc import Sequence

from turgor.stats.evaluation import METRIC_NAMES, Estimate
from turgor.steps.reproduce.reproduction import PROTOCOLS, Runs, TitledRows

# Minutes, epochs; training, validation and test accuracy; training and validation loss. The paper prints the losses
# times 100; GoogLeNet's two are as printed, though too low for its accuracy.
TABLE_3 = {
    "hortnet417": (213, 36, 0.9077, 0.9052, 0.93, 0.21, 0.20),
    "nasnet-mobile": (225.58, 25, 0.985, 0.961, 0.968, 0.03, 0.11),
    "resnet50": (26.35, 25, 0.9885, 0.9456, 0.94, 0.04, 0.16),
    "xception": (29.23, 24, 1.0, 0.9618, 0.972, 0.02, 0.11),
    "shufflenet": (23.18, 22, 1.0, 0.926, 0.936, 0.03, 0.21),
    "squeezenet": (6.54, 27, 0.5885, 0.5916, 0.62, 0.89, 0.87),
    "googlenet": (1.31, 3, 0.2885, 0.3008, 0.20, 0.155, 0.152),
    "mobilenetv2": (19.3, 26, 1.0, 0.9413, 0.954, 0.02, 0.20),
}
_PARTS = ("training", "validation", "test")


def side_by_side(runs: Runs, methods: Sequence[str], headline: str) -> TitledRows:
    name = METRIC_NAMES[headline]
    header = ["network", "random split: accuracy", f"random: {name}"]
    header += ["unseen plants: balanced accuracy", "unseen: accuracy", f"unseen: {name}"]
    rows = [header]
    for method in methods:
        paper, ours = runs.find(method=method)
        our_scores = ours["held_out"]["metrics"]
        row = [method]
        row += [f"{paper['test'][key]:.2f}" for key in ("accuracy", headline)]
        row += [Estimate(**our_scores[key]).cell() for key in ("balanced_accuracy", "accuracy", headline)]
        rows.append(row)
    return TitledRows(title="Test scores under the two protocols, with 95% intervals over plants", rows=rows)


def table_3(runs: Runs, methods: Sequence[str]) -> TitledRows:
    header = ["network", "source", "minutes", "epochs"]
    header += ["training %", "validation %", "test %", "eq. 6"]
    header += ["training loss", "validation loss", "test loss", "eq. 7"]
    rows = [header]
    for method in methods:
        minutes, epochs, *figures = TABLE_3[method]
        published = _cells(minutes, epochs, accuracies=figures[:3], losses=figures[3:])
        rows.append([method, "published, on peach", *published])
        for run in runs.find(method=method):
            accuracies = [run[part]["accuracy"] for part in _PARTS]
            losses = [run[part]["loss"] for part in _PARTS]
            measured = _cells(run["seconds"] / 60, run["epochs"], accuracies, losses)
            rows.append([method, PROTOCOLS[run["protocol"]], *measured])
    return TitledRows(title="The paper's Table 3. Equations 6 and 7 are training less validation", rows=rows)


def _cells(minutes: float, epochs: float, accuracies: Sequence[float], losses: Sequence[float]) -> list[str]:
    """`accuracies` and `losses` are those of training, validation and test."""
    cells = [f"{minutes:.1f}", f"{epochs:.0f}"]
    cells += [f"{100 * accuracy:.1f}" for accuracy in accuracies]
    cells.append(f"{100 * (accuracies[0] - accuracies[1]):.1f}")
    cells += [f"{loss:.2f}" for loss in losses]
    if len(losses) < len(_PARTS):  # the paper gives no test loss
        cells.append("-")
    cells.append(f"{losses[0] - losses[1]:.2f}")
    return cells
