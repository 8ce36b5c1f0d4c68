"""A trial's answer in plain words, for the terminal, the page and notebooks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.numbers import is_number
from turgor.core.wording import capital, counted, decimals, listing
from turgor.design.columns import group_noun
from turgor.steps.measure.measure import MEASURES
from turgor.steps.trial.plan import UNDATED
from turgor.steps.trial.result import NOT_SIGNIFICANT, Trial

_SPOKEN = {"whole_spectrum": "the whole spectrum", "whole_photo": "the whole photo"}
_MOST_NAMED = 3


def spoken(measure: str) -> str:
    if measure not in MEASURES:
        return _SPOKEN.get(measure, measure)
    return measure.upper() if measure.isalnum() and measure != "wilt" else MEASURES[measure].title


def _named(measures: Iterable[str], most: int = 5) -> str:
    """Such as `gs, leaf water and NDVI`."""
    return joined([spoken(measure) for measure in measures], most)


def joined(names: Sequence[str], most: int = 5) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if 1 < len(names) <= most else listing(names, most)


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
    same = table["treatment"].eq(row.treatment) & table["measure"].eq(row.measure)
    return table[same & table["within"].isin([row.within])]


def ranked_noun(result: Trial) -> str:
    setup = result.setup
    return "treatment" if setup.rank == setup.treatment else group_noun(setup.rank)


def headline(result: Trial) -> str:
    if result.onsets.empty and result.ranking.empty:
        return "This trial's design allows no answer"
    onsets = in_order(result, result.onsets.dropna(subset="day"))
    if len(onsets):
        within, treatment, rows = next(contrasts(onsets))
        day = rows["day"].iloc[0]
        names = _named(rows["measure"][rows["day"] == day], _MOST_NAMED)
        verb = "differs" if day == UNDATED else "first differed"
        return (
            f"{_opening(result, within)}{treatment!r} {verb} from the controls{_on(result, day)}, as shown by {names}"
        )
    if result.ranking.empty:
        return "No measure differed significantly from the controls"
    ranked = counted(result.ranking["name"].nunique(), ranked_noun(result))
    return f"{ranked} ranked by {_named(result.ranking['measure'].unique(), _MOST_NAMED)}"


def answers(result: Trial) -> dict[str, list[str]]:
    """Paragraphs, under the question that they answer."""
    several = result.onsets["treatment"].nunique() > 1
    found: dict[str, list[str]] = {"Onset": [], "Recovery": [], "What didn't differ": []}
    for within, treatment, rows in contrasts(result.onsets):
        lead = f"{contrast_name(within, treatment)}: " if several else _opening(result, within)
        spells = result.spells[(result.spells["treatment"] == treatment) & result.spells["within"].isin([within])]
        texts = (_onsets(result, rows), _recoveries(result, spells), _without_onset(result, rows))
        for paragraphs, text in zip(found.values(), texts, strict=True):
            if text:
                paragraphs.append(_sentences(lead + text))
    if len(result.onsets):
        baseline = ", as its change from its own baseline" if result.onsets["baseline"].any() else ""
        found["How sure"] = [
            "The chance of any false onset, over all days, measures and treatments together, is at most 5%. "
            f"Each {result.setup.unit} counts once{baseline}."
        ]
    found["Ranking"] = [_sentences(text) for text in _rankings(result)]
    found["Loss under drought"] = list(_losses(result))
    return found


def _sentences(text: str) -> str:
    """With capitals for our own words only: a name such as `gs` keeps its case."""
    return re.sub(r"(?:^|(?<=\. ))(this|none|the|leaf|visible) ", lambda word: capital(word[0]), text)


def in_order(result: Trial, onsets: pd.DataFrame) -> pd.DataFrame:
    """The earliest first, and those that have none last."""
    return onsets.sort_values("day", key=lambda days: days.map(result.setup.days), kind="stable")


def detectable(row: Any, of: str = " of the controls' mean") -> str:
    """The difference that a row of the onsets could have shown, also as a share where the measure has a true zero."""
    share = row.detectable / abs(row.control_mean) if row.control_mean else np.inf
    return figure(row.detectable) + (f" ({share:.0%}{of})" if 0.005 < share < 3 else "")


def _opening(result: Trial, within: Any) -> str:
    if pd.isna(within):
        return ""
    # A group that is only a number needs its column's name beside it.
    return f"In {result.setup.within} {within}, " if is_number(within) else f"In {within}, "


def _on(result: Trial, day: str) -> str:
    return "" if day == UNDATED else f" on {day_phrase(result, day)}"


def _onsets(result: Trial, rows: pd.DataFrame) -> str:
    phrases: list[str] = []
    for day, same_day in in_order(result, rows.dropna(subset="day")).groupby("day", sort=False):
        phrase = _named(same_day["measure"])
        if day == UNDATED or not phrases:
            phrase += " differed"
        phrase += _on(result, day)
        first_sign = max(same_day["first_sign"], key=lambda name: result.setup.days[name])
        if first_sign != day:
            phrase += f" (first signs{_on(result, first_sign)})"
        phrases.append(phrase)
    never = list(rows["measure"][rows["day"].isna()])
    if not phrases and len(never) > 2:
        return f"none of the {len(never)} measures differed significantly."
    if not phrases:
        return f"{_named(never)} never differed significantly."
    if never:
        phrases.append(f"{_named(never)} never")
    return "; ".join(phrases) + "."


def _recoveries(result: Trial, spells: pd.DataFrame) -> str:
    measures_by_course: dict[str, list[str]] = {}
    for measure, own in spells.groupby("measure", sort=False):
        steps = []
        for number, spell in enumerate(own.itertuples()):
            if number > 0:
                steps.append(f"differed again{_on(result, spell.day)}")
            if pd.notna(spell.recovery):
                steps.append(f"came back to the controls{_on(result, spell.recovery)}")
        if steps:
            measures_by_course.setdefault(", then ".join(steps), []).append(measure)
    sentences = [f"{_named(names)} {course}." for course, names in measures_by_course.items()]
    shown, hidden = sentences[:4], sentences[4:]
    if hidden:
        shown.append(f"And {len(hidden)} more.")
    return " ".join(shown)


def _without_onset(result: Trial, rows: pd.DataFrame) -> str:
    never = rows[rows["day"].isna() & ~rows["measure"].str.startswith("whole_")]
    sizes = [f"{detectable(row)} in {spoken(row.measure)}" for row in never.head(_MOST_NAMED).itertuples()]
    if not sizes:
        return ""
    text = f"this trial could have found one day's difference of {'; '.join(sizes)}. Less may have gone unseen."
    for row in never.itertuples():
        days = of_course(result.days, row)
        days = days[days["state"] == NOT_SIGNIFICANT]
        count, side = max((int((days["high"] < 0).sum()), "lower"), (int((days["low"] > 0).sum()), "higher"))
        if count >= max(3, len(days) / 2):
            return f"{text} There is a hint in {spoken(row.measure)}, which was {side} on {count} of {len(days)} days."
    return text


def _ends(table: pd.DataFrame) -> tuple[str, str]:
    """The first few names of a ranking with their values, and the last few."""
    count = min(_MOST_NAMED, len(table) // 2)
    span = np.ptp(table["value"].to_numpy())

    def named(rows: pd.DataFrame) -> str:
        return ", ".join(f"{row.name} ({figure(row.value, span)})" for row in rows.itertuples())

    return named(table[:count]), named(table[::-1][:count])


def _rankings(result: Trial) -> Iterator[str]:
    for within, rows in result.repeatability.groupby("within", dropna=False, sort=False):
        for row in rows.head(2).itertuples():
            table = result.ranking[result.ranking["within"].isin([within]) & (result.ranking["measure"] == row.measure)]
            if row.reliability < 0.01:
                yield f"{_opening(result, within)}{spoken(row.measure)} differs no more than by chance."
                continue
            low, high = _ends(table)
            text = f"{_opening(result, within)}{spoken(row.measure)} is lowest in {low} and highest in {high}. "
            if np.isnan(row.reliability):
                yield text + "With no repeats, there is no telling how much of that is chance."
                continue
            text += f"Repeatability is {row.repeatability:.2f} for one value, and {row.reliability:.2f} for the means."
            if row.reliability < 0.5:
                text += " Much of the order may be chance."
            yield text


def _losses(result: Trial) -> Iterator[str]:
    for within, treatment, rows in contrasts(result.losses):
        measure = rows["measure"].iloc[0]
        table = rows[rows["measure"] == measure]
        low, high = _ends(table)
        verb = "falls" if table["direction"].iloc[0] == "fall" else "rises"
        text = f"Under {contrast_name(within, treatment)}, {spoken(measure)} {verb} least in {low} and most in {high}."
        if table["high"].min() >= table["low"].max():
            text += " Their intervals all overlap."
        yield text
