"""A trial's answer in plain words, for the terminal, the page and notebooks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.numbers import is_number
from turgor.core.wording import capital, counted, decimals, plural
from turgor.show import ranking
from turgor.show.phrases import joined, p_text
from turgor.steps.measure.measure import MEASURES
from turgor.steps.trial.plan import UNDATED
from turgor.steps.trial.result import DIFFERENT, Trial

_SPOKEN = {"whole_spectrum": "the whole spectrum", "whole_photo": "the whole photo"}
_MOST_NAMED = 3


def has_several_days(result: Trial) -> bool:
    """Without them, the treatments are compared once, and nothing has an onset."""
    return len(result.setup.days) > 1


def spoken(measure: str) -> str:
    if measure not in MEASURES:
        return _SPOKEN.get(measure, measure)
    return measure.upper() if measure.isalnum() and measure != "wilt" else MEASURES[measure].title


def _named(measures: Iterable[str], most: int = 5) -> str:
    """Such as `gs, leaf water and NDVI`."""
    return joined([spoken(measure) for measure in measures], most)


def figure(value: float, like: float | None = None) -> str:
    """To the decimals that give `like`, or the value itself, two digits."""
    return "–" if np.isnan(value) else f"{value:z.{min(decimals(like or value, 2), 9)}f}"


def day_phrase(result: Trial, day: str) -> str:
    return day if result.setup.calendar or not day.lstrip("+-")[:1].isdigit() else f"day {day}"


def contrast_name(within: Any, treatment: str) -> str:
    return treatment if pd.isna(within) else f"{treatment}, {within}"


def contrasts(table: pd.DataFrame) -> Iterator[tuple[Any, str, pd.DataFrame]]:
    for (within, treatment), rows in table.groupby(["within", "treatment"], dropna=False, sort=False):
        yield within, treatment, rows


def of_course(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """The rows of the same time course as `row`."""
    same = table["within"].isin([row.within]).to_numpy()
    for column in ("treatment", "measure"):
        same = same & (table[column].to_numpy() == getattr(row, column))
    return table[same]


def is_whole_input(measure: str) -> bool:
    """Whether it is the score of the whole spectrum or photo, which has no unit and no direction."""
    return measure in _SPOKEN


def in_order(result: Trial, onsets: pd.DataFrame) -> pd.DataFrame:
    """The primary measures first. Among those, the earliest first, and those with no onset last."""
    keyed = onsets.assign(number=onsets["day"].map(result.setup.days).astype(float))
    return onsets.loc[keyed.sort_values(["exploratory", "number"], kind="stable").index]


def headline(result: Trial) -> str:
    if len(result.repeatability):
        return ranking.headline(result)
    if result.tests.empty:
        return "This trial's design allows no answer"
    onsets = in_order(result, _primary(result.onsets).dropna(subset="day"))
    if len(onsets):
        within, treatment, rows = next(contrasts(onsets))
        day = rows["day"].iloc[0]
        names = _named(rows["measure"][rows["day"] == day], _MOST_NAMED)
        return f"{_opening(result, within)}{treatment!r} differed from the controls{_by(result, day)}, in {names}"
    if all(_is_too_small(result, test) for test in result.tests.itertuples()):
        return "This trial is too small to show an effect"
    return "No significant difference from the controls was found"


def answers(result: Trial) -> dict[str, list[str]]:
    """Paragraphs, under the question that they answer."""
    when = "When?" if has_several_days(result) else "In what?"
    found: dict[str, list[str]] = {"Did the treatment differ?": [], when: [], "Recovery": [], "Not significant": []}
    for test in result.tests.itertuples():
        rows = _of_contrast(result.onsets, test)
        spells = _of_contrast(result.spells, test)
        spells = spells[spells["measure"].isin(_primary(rows)["measure"])]
        lead = f"{contrast_name(test.within, test.treatment)}: " if len(result.tests) > 1 else ""
        texts = (_test(result, test), _onsets(result, rows), _recoveries(result, spells), _unproven(result, rows))
        for paragraphs, text in zip(found.values(), texts, strict=True):
            if text:
                paragraphs.append(lead + text)
    if len(result.tests):
        found["Model"] = list(_models(result))
    found = {question: paragraphs for question, paragraphs in found.items() if paragraphs}
    return ranking.answers(result) | found


def detectable(row: Any) -> str:
    """The difference that a row of the onsets could have shown, also as a share where the measure has a true zero."""
    share = row.detectable / abs(row.control_mean) if row.control_mean else np.inf
    return figure(row.detectable) + (f" ({share:.0%} of the controls' mean)" if 0.005 < share < 3 else "")


def _primary(onsets: pd.DataFrame) -> pd.DataFrame:
    return onsets[~onsets["exploratory"].astype(bool)]


def _of_contrast(table: pd.DataFrame, test: Any) -> pd.DataFrame:
    same_part = table["within"].isna() if pd.isna(test.within) else table["within"] == test.within
    return table[same_part & (table["treatment"] == test.treatment)]


def _is_too_small(result: Trial, test: Any) -> bool:
    """Whether it couldn't show a fall to zero in any of its primary measures."""
    measures = {name for name in _primary(_of_contrast(result.onsets, test))["measure"] if not is_whole_input(name)}
    within = None if pd.isna(test.within) else test.within
    for finding in result.findings:
        facts = finding.evidence
        if finding.code == "too_small" and (facts["within"], facts["treatment"]) == (within, test.treatment):
            return measures <= set(facts["measures"])
    return False


def _opening(result: Trial, within: Any) -> str:
    if pd.isna(within):
        return ""
    # A group that is only a number needs its column's name beside it.
    return f"In {result.setup.within} {within}, " if is_number(within) else f"In {within}, "


def _by(result: Trial, day: str) -> str:
    if day == UNDATED:
        return ""
    return f" {'by' if has_several_days(result) else 'on'} {day_phrase(result, day)}"


def _subject(measures: Sequence[str]) -> str:
    """To start a sentence. A user's name such as `gs` keeps its case."""
    names = _named(measures)
    return capital(names) if measures[0] in MEASURES or is_whole_input(measures[0]) else names


def _test(result: Trial, test: Any) -> str:
    if _of_contrast(result.onsets, test)["day"].notna().any():
        return f"Yes ({p_text(test.p_value)})."
    if _is_too_small(result, test):
        return f"The trial is too small to tell ({p_text(test.p_value)})."
    return f"Not significantly ({p_text(test.p_value)})."


def _onsets(result: Trial, rows: pd.DataFrame) -> str:
    """A sentence for each measure, since each has its own days."""
    proven = in_order(result, rows.dropna(subset="day"))
    primary = _primary(proven)
    sentences = []
    for row in primary.head(_MOST_NAMED).itertuples():
        verb = "differed" if is_whole_input(row.measure) else f"was {row.direction}"
        sentences.append(f"{_subject([row.measure])} {verb}{_by(result, row.day)}{_beginning(result, row)}.")
    if len(primary) > _MOST_NAMED:
        sentences.append(f"{_subject(list(primary['measure'][_MOST_NAMED:]))} differed too.")
    if len(proven) > len(primary):
        sentences.append(f"Of the exploratory measures, {_named(proven['measure'][len(primary) :])} differed.")
    return " ".join(sentences)


def _beginning(result: Trial, row: Any) -> str:
    days = of_course(result.days, row)
    first_tested = days["day"][days["low"].notna() & (days["state"] != "baseline")].iloc[0]
    if row.day == first_tested:
        return ""
    if row.estimate_low == row.estimate_high:
        return f", and that most likely began on {day_phrase(result, row.estimate)}"
    earliest, latest = day_phrase(result, row.estimate_low), day_phrase(result, row.estimate_high)
    interval = f"95% interval: {earliest} to {latest}"
    if row.estimate_low == first_tested:
        interval += "; an earlier start can't be ruled out"
    return f", and that most likely began on {day_phrase(result, row.estimate)} ({interval})"


def _recoveries(result: Trial, spells: pd.DataFrame) -> str:
    measures_by_course: dict[str, list[str]] = {}
    for measure, own in spells.groupby("measure", sort=False):
        steps = []
        for number, spell in enumerate(own.itertuples()):
            if number > 0:
                way = "" if is_whole_input(spell.measure) else f" ({spell.direction})"
                steps.append(f"differed again{way}{_by(result, spell.day)}")
            if pd.notna(spell.recovery):
                steps.append(f"returned to the controls' level{_by(result, spell.recovery)}")
        if steps:
            measures_by_course.setdefault(", then ".join(steps), []).append(measure)
    sentences = [f"{_subject(names)} {course}." for course, names in measures_by_course.items()]
    shown, hidden = sentences[:4], sentences[4:]
    if hidden:
        shown.append(f"And {len(hidden)} more.")
    return " ".join(shown)


def _unproven(result: Trial, rows: pd.DataFrame) -> str:
    never = _primary(rows[rows["day"].isna()])
    if never.empty:
        return ""
    text = f"There was no significant difference in {_named(never['measure'])}."
    amounts = [row for row in never.itertuples() if not is_whole_input(row.measure)]
    sizes = [f"{detectable(row)} in {spoken(row.measure)}" for row in amounts[:_MOST_NAMED]]
    if sizes:
        when = " on a single day" if has_several_days(result) else ""
        text += f" The smallest detectable difference{when} was {'; '.join(sizes)}."
    for row in amounts:
        days = of_course(result.days, row)
        days = days[days["low"].notna() & ~days["state"].isin(["baseline", DIFFERENT])]
        days_lower = int((days["high"] < 0).sum())
        days_higher = int((days["low"] > 0).sum())
        count = max(days_lower, days_higher)
        side = "lower" if days_lower >= days_higher else "higher"
        if count >= max(3, len(days) / 2):
            return f"{text} There is a hint in {spoken(row.measure)}, which was {side} on {count} of {len(days)} days."
    return text


def _models(result: Trial) -> Iterator[str]:
    each_day = ", on each day" if has_several_days(result) else ""
    for (formula, unit), tests in result.tests.groupby(["formula", "unit"], sort=False):
        which = ""
        if len(tests) < len(result.tests):
            which = f" of {joined([contrast_name(row.within, row.treatment) for row in tests.itertuples()])}"
        counts = ""
        if len(tests[["units", "control_units"]].drop_duplicates()) == 1:
            first = tests.iloc[0]
            counts = f": {counted(int(first['units']), unit)} against {first['control_units']} of the controls"
        yield f"The model{which} is {formula}{each_day}. The replicates are {plural(unit)}{counts}."
    if not each_day:
        return
    measures = "primary measures" if result.onsets["exploratory"].any() else "measures"
    yield f"Over all days, {measures} and treatments, the risk of any false or too early onset is at most 5%."
