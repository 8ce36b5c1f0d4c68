"""Results as the terminal shows them."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from turgor.core.errors import with_flags
from turgor.core.evaluation import CLASS_METRICS, METRIC_NAMES, Evaluation
from turgor.core.finding import Finding
from turgor.core.verdict import verdict
from turgor.core.wording import printable
from turgor.model.manifest import Manifest


def print_json(result: dict[str, Any]) -> None:
    print(with_flags(json.dumps(result, default=asdict, indent=2)))


def print_result(model: Manifest, samples: int, as_json: bool) -> None:
    if as_json:
        fields = ("method", "kind", "target", "validation", "findings", "details", "provenance")
        print_json({"samples": samples, **{name: getattr(model, name) for name in fields}})
        return
    # What undermines the score comes before the score.
    print_findings(finding for finding in model.findings if finding.severity == "serious")
    say(f"Predicting {model.target.column!r} from {samples} {model.kind} with the method {model.method!r}.\n")
    for sentence in verdict(model.validation, model.target):
        say(sentence)
    print()
    if model.validation:
        print_metrics(model.validation)
    print_findings(finding for finding in model.findings if finding.severity != "serious")


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(f"{finding.severity.capitalize()} [{finding.code}]: {finding.message} {finding.remedy}\n")


def print_metrics(evaluation: Evaluation) -> None:
    spec = ".2f" if evaluation.classes else ".3g"
    print_table([(METRIC_NAMES[name], f"{value:{spec}}") for name, value in evaluation.telling_metrics.items()])
    if classes := evaluation.classes:
        rows: list[Sequence[Any]] = [("class", "samples", "plants", *map(METRIC_NAMES.get, CLASS_METRICS))]
        for name, score in classes.items():
            figures = (f"{score.metrics[key].value:.2f}" if key in score.metrics else "-" for key in CLASS_METRICS)
            rows.append((name, score.samples, score.plants, *figures))
        print_table(rows)
        counts = [(name, *row) for name, row in zip(classes, evaluation.confusion, strict=True)]
        print_table([("true \\ predicted", *classes), *counts])
    size = f"{evaluation.plausible_size:.3g} " + ("classes" if classes else "wide")
    say(f"What the model called plausible (on average {size}) held the truth {evaluation.coverage:.0%} of the time.\n")


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def say(text: str) -> None:
    """Print a wrapped paragraph. A final newline leaves a blank line after it."""
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else 10**6
    print(
        textwrap.fill(printable(with_flags(text.rstrip())), width, break_on_hyphens=False),
        end="\n" * (1 + text.endswith("\n")),
    )
