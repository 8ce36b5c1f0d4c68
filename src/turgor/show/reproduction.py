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
from turgor.steps.reproduce.reproduction import PROTOCOLS, Figures, Reproduction
from turgor.steps.reproduce.tomato_tables import METRICS, ORIGINAL, TABLE_2, metric


def write_reproduction(result: Reproduction, path: str | Path) -> None:
    verdict, figures = summary(result)
    tables = [PageTable(each["title"], "", each["rows"], shown=len(each["rows"])) for each in result.tables]
    curves = [chart for curve in result.curves for chart in scores.by_epoch(curve["points"], curve["title"])]
    sections = [
        Section("What was run", result.notes),
        Section("Figures", figures),
        Section("Tables", tables),
        Section("What causes the differences", result.causes),
        Section("Learning", curves),
    ]
    write_page(path, result.title, f"A reproduction with turgor {version('turgor')}", verdict, sections)


def summary(result: Reproduction) -> tuple[Verdict, list[Chart]]:
    return {"tomato": _tomato, "peach": _peach}[result.paper](result.runs)


def _tomato(runs: Sequence[Figures]) -> tuple[Verdict, list[Chart]]:
    grouped: dict[tuple[str, float, str], list[Figures]] = {}
    for run in runs:
        grouped.setdefault((run["protocol"], run["ratio"], run["method"]), []).append(run)

    def means(protocol: str, ratio: float, rows: str, name: str) -> dict[str, float]:
        found = {key[2]: each for key, each in grouped.items() if key[:2] == (protocol, ratio) and rows in each[0]}
        return {method: float(metric(each, rows, name).mean()) for method, each in found.items()}

    figures, ratios = [], sorted({run["ratio"] for run in runs})
    for name in METRICS:
        theirs, measure = means("paper", ORIGINAL, "test", name), capital(METRIC_NAMES[name])
        series = {"published": {method: TABLE_2[method]["test"][METRICS.index(name)] for method in theirs}}
        series |= {PROTOCOLS["paper"]: theirs, PROTOCOLS["ours"]: means("ours", ORIGINAL, "test", name)}
        figures.append(comparison.by_method(f"{measure} on test rows", "The tables give the spread.", measure, series))
    for protocol, described in PROTOCOLS.items():
        for name in METRICS:
            rows = [
                (method, ratio, means(protocol, ratio, "training", name).get(method, nan), test)
                for ratio in ratios
                for method, test in means(protocol, ratio, "test", name).items()
            ]
            figures += [comparison.by_ratio(name, rows, f", under {described}")] if rows else []

    ours = {key[2]: Estimate(**each[0]["mcc"]) for key, each in grouped.items() if key[:2] == ("ours", ORIGINAL)}
    best, theirs = max(ours, key=lambda method: ours[method].value), means("paper", ORIGINAL, "test", "mcc")
    answers = {
        method: [
            f"MCC is {ours[method]} under our protocol and {theirs[method]:.2f} under the paper's. "
            f"The paper gives {TABLE_2[method]['test'][METRICS.index('mcc')]:.2f}."
        ]
        for method in theirs
    }
    answers["What threatens it"] = ["The files name no plants, so no figure here is a score on new plants."]
    headline = f"On spectra that it had not seen, the best method, {best}, reaches an MCC of {ours[best]}."
    return Verdict("doubtful", headline, answers), figures


def _peach(runs: Sequence[Figures]) -> tuple[Verdict, list[Chart]]:
    by_protocol = {
        described: {run["method"]: run for run in runs if run["protocol"] == protocol}
        for protocol, described in PROTOCOLS.items()
    }
    theirs, ours = by_protocol.values()
    # The paper's test set is balanced, so balanced accuracy is the like figure.
    balanced = {method: Estimate(**run["held_out"]["metrics"]["balanced_accuracy"]) for method, run in ours.items()}
    random = {method: run["test"]["accuracy"] for method, run in theirs.items()}
    series: comparison.Series = {PROTOCOLS["paper"]: random, PROTOCOLS["ours"]: balanced}
    figures = [comparison.by_method("Test accuracy", "Bars are 95% intervals.", "Balanced accuracy", series, wide=True)]
    for name in ("accuracy", "loss"):
        gaps = {
            protocol: {method: run["training"][name] - run["validation"][name] for method, run in each.items()}
            for protocol, each in by_protocol.items()
        }
        figures.append(comparison.overfitting(name, gaps))

    best = max(balanced, key=lambda method: balanced[method].value)
    held_out = ours[best]["held_out"]
    unseen = plural(group_noun(held_out["group"]))
    headline = (
        f"On {unseen} that it had not seen, the best network, {best}, has a balanced accuracy of {balanced[best]:.0%}."
    )
    threats = ["The headline figure doesn't rule out guessing."] * (not held_out["skill"])
    answers = {
        "On a random split": [f"Split as in the paper, it gets {random[best]:.0%}."],
        "What threatens it": [
            *threats,
            "These are not the paper's photos, so its figures can't be matched or refuted.",
        ],
    }
    return Verdict("doubtful" if held_out["skill"] else "bad", headline, answers), figures
