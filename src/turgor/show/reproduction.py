"""The report on reproducing either paper."""

from collections.abc import Sequence
from importlib.metadata import version
from math import nan
from pathlib import Path

from turgor.core.wording import capital, plural
from turgor.design.columns import group_noun
from turgor.show import comparison, scores
from turgor.show.chart import Chart
from turgor.show.page import PageTable, Section, Verdict, write_page
from turgor.stats.evaluation import METRIC_NAMES, Estimate
from turgor.steps.reproduce.reproduction import PROTOCOLS, Figures, Reproduction, Runs
from turgor.steps.reproduce.tomato_tables import METRICS, ORIGINAL, metric, published_score


def write_reproduction(result: Reproduction, path: str | Path) -> None:
    verdict, figures = summary(result)
    tables = [PageTable(each["title"], "", each["rows"], shown=len(each["rows"])) for each in result.tables]
    curves = []
    for curve in result.curves:
        curves += scores.by_epoch(curve["points"], curve["title"])
    sections = [
        Section("What was run", result.notes),
        Section("Figures", figures),
        Section("Tables", tables),
        Section("What causes the differences", result.causes),
        Section("Learning", curves),
    ]
    write_page(path, result.title, f"A reproduction with turgor {version('turgor')}", verdict, sections)


def summary(result: Reproduction) -> tuple[Verdict, list[Chart]]:
    runs = Runs(finished=result.runs)
    if result.paper == "tomato":
        return _tomato_verdict(runs), _tomato_charts(runs)
    return _peach_verdict(runs), _peach_charts(runs)


def _tomato_verdict(runs: Runs) -> Verdict:
    ours = {run["method"]: Estimate(**run["mcc"]) for run in runs.find(protocol="ours", ratio=ORIGINAL)}
    answers = {}
    for method, theirs in _means(runs.find(protocol="paper", ratio=ORIGINAL), "test", "mcc").items():
        answers[method] = [
            f"MCC is {ours[method]} under our protocol and {theirs:.2f} under the paper's. "
            f"The paper gives {published_score(method, 'mcc'):.2f}."
        ]
    answers["Reasons for doubt"] = ["The files name no plants, so no figure here is a score on new plants."]
    best = max(ours, key=lambda method: ours[method].value)
    headline = f"On spectra that it had not seen, the best method, {best}, reaches an MCC of {ours[best]}."
    return Verdict("doubtful", headline, answers)


def _tomato_charts(runs: Runs) -> list[Chart]:
    charts = []
    for name in METRICS:
        measure = capital(METRIC_NAMES[name])
        theirs = _means(runs.find(protocol="paper", ratio=ORIGINAL), "test", name)
        series = {
            "published": {method: published_score(method, name) for method in theirs},
            PROTOCOLS["paper"]: theirs,
            PROTOCOLS["ours"]: _means(runs.find(protocol="ours", ratio=ORIGINAL), "test", name),
        }
        charts.append(comparison.by_method(f"{measure} on test rows", "The tables give the spread.", measure, series))

    ratios = sorted({run["ratio"] for run in runs.finished})
    for protocol, described in PROTOCOLS.items():
        for name in METRICS:
            rows = []
            for ratio in ratios:
                at_ratio = runs.find(protocol=protocol, ratio=ratio)
                in_training = _means(at_ratio, "training", name)
                for method, in_test in _means(at_ratio, "test", name).items():
                    rows.append((method, ratio, in_training.get(method, nan), in_test))
            if rows:
                charts.append(comparison.by_ratio(name, rows, f", under {described}"))
    return charts


def _means(runs: Sequence[Figures], rows: str, name: str) -> dict[str, float]:
    """By method, the mean over seeds of the metric `name` on `rows`. Runs that scored no such rows are left out."""
    by_method: dict[str, list[Figures]] = {}
    for run in runs:
        if rows in run:
            by_method.setdefault(run["method"], []).append(run)
    return {method: float(metric(own, rows, name).mean()) for method, own in by_method.items()}


def _peach_verdict(runs: Runs) -> Verdict:
    theirs, ours = _peach_accuracies(runs)
    best = max(ours, key=lambda method: ours[method].value)
    held_out = runs.find(protocol="ours", method=best)[0]["held_out"]
    unseen = plural(group_noun(held_out["group"]))
    headline = (
        f"On {unseen} that it had not seen, the best network, {best}, has a balanced accuracy of {ours[best]:.0%}."
    )
    threats = []
    if held_out["same_plants"]:
        threats.append("No column names the plants, so this score may say nothing about new plants.")
    elif not held_out["skill"]:
        threats.append("The headline figure doesn't rule out guessing.")
    threats.append("These are not the paper's photos, so its figures can't be matched or refuted.")
    answers = {
        "On a random split": [f"Split as in the paper, it gets {theirs[best]:.0%}."],
        "Reasons for doubt": threats,
    }
    return Verdict("doubtful" if held_out["skill"] else "bad", headline, answers)


def _peach_charts(runs: Runs) -> list[Chart]:
    theirs, ours = _peach_accuracies(runs)
    series: comparison.Series = {PROTOCOLS["paper"]: theirs, PROTOCOLS["ours"]: ours}
    charts = [comparison.by_method("Test accuracy", "Bars are 95% intervals.", "Balanced accuracy", series, wide=True)]
    for name in ("accuracy", "loss"):
        gaps = {}
        for protocol, described in PROTOCOLS.items():
            own = runs.find(protocol=protocol)
            gaps[described] = {run["method"]: run["training"][name] - run["validation"][name] for run in own}
        charts.append(comparison.overfitting(name, gaps))
    return charts


def _peach_accuracies(runs: Runs) -> tuple[dict[str, float], dict[str, Estimate]]:
    """By method: the accuracy on the paper's test set, which is balanced, and our balanced accuracy."""
    theirs = {run["method"]: run["test"]["accuracy"] for run in runs.find(protocol="paper")}
    ours = {}
    for run in runs.find(protocol="ours"):
        ours[run["method"]] = Estimate(**run["held_out"]["metrics"]["balanced_accuracy"])
    return theirs, ours
