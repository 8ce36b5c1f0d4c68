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
from turgor.steps.trial.result import Trial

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


def level_noun(result: Trial) -> str:
    setup = result.setup
    return "treatment" if setup.rank == setup.treatment else group_noun(setup.rank)


def headline(result: Trial) -> str:
    parted = in_order(result, result.onsets.dropna(subset="day"))
    if result.onsets.empty and result.ranking.empty:
        return "This trial's design allows no answer"
    if len(parted):
        within, treatment, rows = next(contrasts(parted))
        day = rows["day"].iloc[0]
        names = _named(rows["measure"][rows["day"] == day], _MOST_NAMED)
        verb = "differs" if day == UNDATED else "first parted"
        return (
            f"{_opening(result, within)}{treatment!r} {verb} from the controls{_on(result, day)}, as shown by {names}"
        )
    if result.ranking.empty:
        return "No measure parted from the controls"
    names = result.ranking["name"].nunique()
    return f"{counted(names, level_noun(result))} ranked by {_named(result.ranking['measure'].unique(), _MOST_NAMED)}"


def answers(result: Trial) -> dict[str, list[str]]:
    """Paragraphs, under the question that they answer."""
    several = result.onsets["treatment"].nunique() > 1
    found: dict[str, list[str]] = {"When it parted": [], "Recovery": [], "What didn't part": []}
    for within, treatment, rows in contrasts(result.onsets):
        lead = f"{contrast_name(within, treatment)}: " if several else _opening(result, within)
        spells = result.spells[(result.spells["treatment"] == treatment) & result.spells["within"].isin([within])]
        sentences = (_onsets(result, rows), _recoveries(result, spells), _silent(result, rows))
        for paragraphs, text in zip(found.values(), sentences, strict=True):
            paragraphs += [_sentences(lead + text)] * bool(text)
    if len(result.onsets):
        found["How sure"] = [
            "The chance of any false onset, over all days, measures and treatments together, is at most 5%. "
            f"Each {result.setup.unit} counts once"
            + (", as its change from its own baseline." if result.onsets["baseline"].any() else ".")
        ]
    return found | {"Ranking": list(map(_sentences, _rankings(result))), "Loss under drought": list(_losses(result))}


def _sentences(text: str) -> str:
    """With capitals for our own words only: a name such as `gs` keeps its case."""
    return re.sub(r"(?:^|(?<=\. ))(this|none|the|leaf|visible) ", lambda word: capital(word[0]), text)


def in_order(result: Trial, onsets: pd.DataFrame) -> pd.DataFrame:
    """The earliest first, and those that never part last."""
    return onsets.sort_values("day", key=lambda days: days.map(result.setup.days), kind="stable")


def detectable(row: Any) -> str:
    """The difference that a row of the onsets could have shown, also as a share where the measure has a true zero."""
    share = row.detectable / abs(row.control_mean) if row.control_mean else np.inf
    return figure(row.detectable) + (f" ({share:.0%} of the controls' mean)" if 0.005 < share < 3 else "")


def _opening(result: Trial, within: Any) -> str:
    """A group that is only a number needs its column's name beside it."""
    return "" if pd.isna(within) else f"In {f'{result.setup.within} ' * is_number(within)}{within}, "


def _on(result: Trial, day: str) -> str:
    return "" if day == UNDATED else f" on {day_phrase(result, day)}"


def _onsets(result: Trial, rows: pd.DataFrame) -> str:
    phrases: list[str] = []
    for day, same in in_order(result, rows.dropna(subset="day")).groupby("day", sort=False):
        early = max(same["first_sign"], key=result.setup.days.__getitem__)
        signs = f" (first signs{_on(result, early)})" * (early != day)
        verb = " differed" if day == UNDATED else " parted" * (not phrases)
        phrases.append(f"{_named(same['measure'])}{verb}{_on(result, day)}{signs}")
    never = list(rows["measure"][rows["day"].isna()])
    if not phrases:
        return f"none of the {len(never)} measures parted." if len(never) > 2 else f"{_named(never)} never parted."
    return "; ".join(phrases + [f"{_named(never)} never"] * bool(never)) + "."


def _recoveries(result: Trial, spells: pd.DataFrame) -> str:
    stories: dict[str, list[str]] = {}
    for measure, own in spells.groupby("measure", sort=False):
        steps = []
        for number, spell in enumerate(own.itertuples()):
            steps += [f"parted again{_on(result, spell.day)}"] * (number > 0)
            steps += [f"back with the controls{_on(result, spell.recovery)}"] if pd.notna(spell.recovery) else []
        if steps:
            stories.setdefault(", then ".join(steps), []).append(measure)
    told = [f"{_named(names)} came {story}." for story, names in stories.items()]
    return " ".join(told[:4]) + f" And {len(told) - 4} more." * (len(told) > 4)


def _silent(result: Trial, rows: pd.DataFrame) -> str:
    never = rows[rows["day"].isna() & ~rows["measure"].str.startswith("whole_")]
    sizes = [f"{detectable(row)} in {spoken(row.measure)}" for row in never.head(_MOST_NAMED).itertuples()]
    if not sizes:
        return ""
    text = f"this trial could have found one day's difference of {'; '.join(sizes)}. Less may have gone unseen."
    for row in never.itertuples():
        days = of_course(result.days, row).query("state == 'not parted'")
        count, side = max((int((days["high"] < 0).sum()), "lower"), (int((days["low"] > 0).sum()), "higher"))
        if count >= max(3, len(days) / 2):
            return f"{text} There is a hint in {spoken(row.measure)}, which was {side} on {count} of {len(days)} days."
    return text


def _ends(table: pd.DataFrame) -> tuple[str, str]:
    count, like = min(_MOST_NAMED, len(table) // 2), np.ptp(table["value"].to_numpy())
    low, high = (
        [f"{row.name} ({figure(row.value, like)})" for row in part.itertuples()]
        for part in (table[:count], table[::-1][:count])
    )
    return ", ".join(low), ", ".join(high)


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
            yield text + " Much of the order may be chance." * bool(row.reliability < 0.5)


def _losses(result: Trial) -> Iterator[str]:
    for within, treatment, rows in contrasts(result.losses):
        table = rows[rows["measure"] == rows["measure"].iloc[0]]
        low, high = _ends(table)
        doubt = " Their intervals all overlap." * bool(table["high"].min() >= table["low"].max())
        verb = {"fall": "falls", "rise": "rises"}[table["direction"].iloc[0]]
        yield (
            f"Under {contrast_name(within, treatment)}, {spoken(table['measure'].iloc[0])} {verb} least in {low} and "
            f"most in {high}.{doubt}"
        )
