"""Results as the terminal shows them."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from turgor.core.errors import with_flags
from turgor.core.finding import Finding, tally
from turgor.core.wording import decimals, listing, plural, printable
from turgor.design.columns import group_noun
from turgor.show.verdict import verdict
from turgor.stats.evaluation import CLASS_METRICS, METRIC_NAMES, Evaluation

if TYPE_CHECKING:
    from turgor.model.model import Model


_WARNINGS_SHOWN = 3


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, default=_plain, indent=2))


def _plain(record: Any) -> dict[str, Any]:
    named = {field.name: getattr(record, field.name) for field in fields(record)}
    if isinstance(record, Finding):
        named |= {"message": with_flags(record.message), "remedy": with_flags(record.remedy)}
    return named


def print_result(model: "Model", as_json: bool = False, verbose: bool = False) -> None:
    """Of a model that was just trained or tested."""
    samples = len(model.study.y) if model.study else model.provenance.samples
    if as_json:
        names = ("method", "kind", "target", "validation", "findings", "details", "provenance")
        print_json({"samples": samples, **{name: getattr(model, name) for name in names}})
        return
    with among_findings(model.findings, verbose):
        say(f"Predicting {model.target.column!r} from {samples:,} {model.kind} with the method {model.method!r}.\n")
        for sentence in verdict(model.validation, model.target):
            say(sentence)
        print()
        if verbose and model.validation:
            print_metrics(model.validation)


@contextmanager
def among_findings(
    findings: Sequence[Finding], verbose: bool, warnings: int | None = _WARNINGS_SHOWN
) -> Iterator[None]:
    """What undermines a score comes before the block that prints it, and the first few warnings come after."""
    print_findings(finding for finding in findings if finding.severity == "serious")
    yield
    others = [finding for finding in findings if finding.severity != "serious"]
    shown = len(others) if verbose else len([each for each in others if each.severity == "warning"][:warnings])
    print_findings(others[:shown])
    if rest := others[shown:]:
        codes = listing(dict.fromkeys(each.code for each in rest), 5)
        say(f"Not shown: {tally(rest)} ({codes}). Add --verbose for everything.")


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(f"{finding.severity.capitalize()} [{finding.code}]: {finding.message} {finding.remedy}\n")


def print_metrics(evaluation: Evaluation) -> None:
    # Errors are in the target's unit, and share the decimals that give the largest of them three digits.
    in_units = f".{decimals(evaluation.metrics['rmse'].value)}f" if "rmse" in evaluation.metrics else ".2f"
    print_table(
        [
            (METRIC_NAMES[name], format(value, ".2f" if name == evaluation.headline else in_units))
            for name, value in evaluation.telling_metrics.items()
        ]
    )
    if classes := evaluation.classes:
        groups = plural(group_noun(evaluation.group)) if evaluation.group else "distinct"
        rows: list[Sequence[Any]] = [("class", "samples", groups, *map(METRIC_NAMES.get, CLASS_METRICS))]
        for name, score in classes.items():
            figures = (f"{score.metrics[key].value:.2f}" if key in score.metrics else "-" for key in CLASS_METRICS)
            rows.append((name, score.samples, score.plants, *figures))
        print_table(rows)
        counts = [(name, *row) for name, row in zip(classes, evaluation.confusion, strict=True)]
        print_table([("true \\ predicted", *classes), *counts])
    size = f"{evaluation.plausible_size:{in_units}} " + ("classes" if classes else "wide")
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
