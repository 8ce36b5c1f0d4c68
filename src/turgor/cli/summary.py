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
from turgor.core.input_counts import (
    InputCounts,
    note_refused,
    refusal_lines,
)
from turgor.core.progress import note
from turgor.core.wording import listing, plural, printable
from turgor.design.columns import group_noun
from turgor.show.verdict import coverage, error_format, verdict
from turgor.stats.evaluation import CLASS_METRICS, METRIC_NAMES, Evaluation

if TYPE_CHECKING:
    from turgor.model.model import Model


_WARNINGS_SHOWN = 3


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, default=_as_json_object, indent=2))


def _as_json_object(record: Any) -> dict[str, Any]:
    if isinstance(record, InputCounts):
        refused = tuple((name, with_flags(reason)) for name, reason in record.refused)
        return InputCounts(record.used, refused).to_dict()
    named = {field.name: getattr(record, field.name) for field in fields(record)}
    if isinstance(record, Finding):
        named |= {"message": with_flags(record.message), "remedy": with_flags(record.remedy)}
    return named


def print_result(model: "Model", as_json: bool = False, verbose: bool = False) -> None:
    """Of a model that was just trained or tested."""
    samples = len(model.study.y) if model.study else model.provenance.samples
    if as_json:
        names = ("method", "kind", "target", "validation", "findings", "details", "provenance", "input_counts")
        print_json({"samples": samples, **{name: getattr(model, name) for name in names}})
        return
    with among_findings(model.findings, verbose):
        print_input_counts(model.input_counts)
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
    """Print the serious findings before the block, and the first few `warnings` after it. None stands for all."""
    print_findings(finding for finding in findings if finding.severity == "serious")
    yield
    others = [finding for finding in findings if finding.severity != "serious"]
    shown = others if verbose else [finding for finding in others if finding.severity == "warning"][:warnings]
    hidden = [finding for finding in others if finding not in shown]
    print_findings(shown)
    if hidden:
        codes = listing(dict.fromkeys(finding.code for finding in hidden), 5)
        say(f"Not shown: {tally(hidden)} ({codes}). Add --verbose for everything.")


def print_input_counts(counts: InputCounts | None) -> None:
    """On standard output, as a part of the result."""
    if counts:
        for line in [str(counts), *refusal_lines(counts.refused)]:
            say(line)
        print()


def note_input_counts(counts: InputCounts) -> None:
    """On standard error, for a command whose table may go to standard output. No earlier note is repeated."""
    note_refused(counts.refused)
    note(str(counts))


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(f"{finding.severity.capitalize()} [{finding.code}]: {finding.message} {finding.remedy}\n")


def metric_table(*evaluations: Evaluation) -> list[list[str]]:
    """A row for each metric, with a column for each evaluation."""
    last = evaluations[-1]
    rows = []
    for name in last.telling_metrics:
        spec = ".2f" if name == last.headline else error_format(last)
        rows.append([METRIC_NAMES[name], *(format(each.metrics[name], spec) for each in evaluations)])
    return rows


def print_metrics(evaluation: Evaluation) -> None:
    print_table(metric_table(evaluation))
    classes = evaluation.classes
    if classes:
        groups = plural(group_noun(evaluation.group)) if evaluation.group else "distinct"
        rows: list[Sequence[Any]] = [("class", "samples", groups, *(METRIC_NAMES[key] for key in CLASS_METRICS))]
        for name, score in classes.items():
            figures = [f"{score.metrics[key].value:.2f}" if key in score.metrics else "-" for key in CLASS_METRICS]
            rows.append((name, score.samples, score.plants, *figures))
        print_table(rows)
        counts = [(name, *row) for name, row in zip(classes, evaluation.confusion, strict=True)]
        print_table([("true \\ predicted", *classes), *counts])
    say(f"{coverage(evaluation)}\n")


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        print("  " + "  ".join(padded).rstrip())
    print()


def say(text: str) -> None:
    """Print a paragraph, wrapped on a terminal. A final newline leaves a blank line after it."""
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
    print(textwrap.fill(printable(with_flags(text.rstrip())), width, break_on_hyphens=False))
    if text.endswith("\n"):
        print()
