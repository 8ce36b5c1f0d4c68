"""Something about the data or the model that the user should know."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from turgor.core.wording import counted

Severity = Literal["serious", "warning", "note"]

HOW_TO_NAME_PLANTS = "Name their column with `group=`. Give `independent_rows=True` only if each row is another plant."
"""The remedy for `no_group`."""


@dataclass(frozen=True)
class Finding:
    code: str
    """Stable, so that scripts can rely on it."""
    severity: Severity
    message: str
    remedy: str
    evidence: dict[str, Any] = field(default_factory=dict)
    """The figures behind the message, as plain JSON values."""


def by_severity(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The most serious first, and otherwise in the order given."""
    return tuple(sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity)))


def tally(findings: Iterable[Finding]) -> str:
    """Such as `1 serious finding, 2 notes`."""
    counts = Counter(finding.severity for finding in by_severity(findings))
    nouns = {"serious": "serious finding", "warning": "warning", "note": "note"}
    return ", ".join(counted(count, nouns[severity]) for severity, count in counts.items()) or "no findings"
