"""A trial's rankings and losses: their sentences and methods."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.wording import capital, counted, decimals, plural
from turgor.design.columns import ranked_noun
from turgor.show.phrases import joined, p_text
from turgor.steps.trial.result import Trial

_KEY = ["within", "treatment", "measure"]
_MOST_NAMED, _MOST_PARAGRAPHS = 3, 4
OPPOSITE = {"higher": "lower", "lower": "higher"}


def headline(result: Trial) -> str:
    summary, nouns = result.repeatability, plural(noun_of(result))
    if summary.empty:
        return "This trial's design allows no ranking"
    shown = summary[summary["significant"].astype(bool)]
    if len(shown):
        first = shown.iloc[0]
        rows = shown[(shown["measure"] == first.measure) & shown["within"].isin([first.within])]
        treatments = [repr(name) for name in rows["treatment"].dropna()]
        under = f" under {joined(treatments, _MOST_NAMED)}" if treatments else ""
        return f"The {nouns} differ in {first.measure}{under}{_within(result, first)}"
    tested = summary.dropna(subset="p_value")
    if tested.empty:
        return f"This trial can't show whether the {nouns} differ"
    measures = joined(list(tested["measure"].unique()), _MOST_NAMED)
    return f"The {nouns} don't differ significantly in {measures}"


def answers(result: Trial) -> dict[str, list[str]]:
    """Paragraphs, under the question that they answer."""
    if result.repeatability.empty:
        return {}
    found = {
        "Ranking": _paragraphs(result, result.repeatability, _ranking_answer),
        "Losses": _paragraphs(result, result.interactions, _loss_answer),
        "Mixed model": list(_formulas(result, _MOST_NAMED)),
    }
    if result.repeatability["significant"].any() or result.interactions["significant"].any():
        found["Mixed model"].append(_risk(result))
    return {question: paragraphs for question, paragraphs in found.items() if paragraphs}


def methods(result: Trial) -> list[str]:
    summary, noun = result.repeatability, noun_of(result)
    if summary.empty:
        return []
    nouns, tested = plural(noun), summary["p_value"].notna()
    apart = " within each treatment" if summary["treatment"].notna().any() else ""
    fitted = int((result.variances["term"] == "residual").sum())
    found = []
    if fitted:
        found.append(
            f"{capital(nouns)} were ranked{apart} by their best linear unbiased predictions (BLUPs) from a linear "
            "mixed model, fitted by REML. Their 95% intervals allow for the uncertainty of the variances (Kackar and "
            f"Harville 1984). Adjusted means (BLUEs) took the {noun} as fixed, at the same variances."
        )
    if fitted < len(summary):
        which = "Where there were too few repeats to estimate variances" if fitted else "With too few repeats"
        found.append(f"{which}, {nouns} were ranked{apart} by their values, adjusted for the terms of the model.")
    found += _formulas(result, len(summary))
    if tested.any():
        found.append(
            "Heritability is that of Cullis, Smith and Coombes (2006). Wald's F test, with Satterthwaite's degrees of "
            f"freedom, asked whether {nouns} differ at all. Where they did, each BLUE was compared with their mean by "
            f"Holm's method. {_risk(result)}"
        )
    if len(result.losses):
        found.append(
            f"Losses compare each {noun}'s BLUE under a treatment with that under {result.setup.control!r}, on the "
            "sites and days that had both, where any did."
        )
        for scale, rows in result.losses.groupby("scale"):
            names = joined(list(rows["measure"].unique()), len(rows))
            if scale == "share":
                found.append(
                    f"Relative losses, 1 - stressed / control, were given for {names}, with intervals by the delta "
                    "method, and with Fernandez's (1992) stress tolerance index."
                )
            else:
                found.append(f"Differences were given for {names}.")
    if result.interactions["p_value"].notna().any():
        found.append(f"{capital(noun)} by treatment was tested by Wald's F test of those BLUEs.")
    return found


def noun_of(result: Trial) -> str:
    return ranked_noun(result.setup.rank, result.setup.treatment)


def _within(result: Trial, row: Any) -> str:
    return "" if pd.isna(row.within) else f" in {result.setup.within} {row.within!r}"


def where(result: Trial, row: Any) -> str:
    return ("" if pd.isna(row.treatment) else f" under {row.treatment!r}") + _within(result, row)


def rows_of(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Those of the same ranking as `row`."""
    for key in _KEY:
        value = getattr(row, key)
        table = table[table[key].isna() if pd.isna(value) else table[key] == value]
    return table


def significant_first(summary: pd.DataFrame) -> list[Any]:
    return sorted(summary.itertuples(), key=lambda row: not row.significant)


def _risk(result: Trial) -> str:
    measures = " and measures" if len(result.setup.titles) > 1 else ""
    text = f"The risk of any false difference from the mean is 5%, over all {plural(noun_of(result))}{measures}"
    groups = ["treatment"] if result.repeatability["treatment"].notna().any() else []
    groups += [result.setup.within] if result.setup.within else []
    if groups:
        text += f" of one {' and '.join(groups)}"
    return text + (". The same holds for the losses." if len(result.losses) else ".")


def _paragraphs(result: Trial, summary: pd.DataFrame, answer: Callable[[Trial, Any], str]) -> list[str]:
    rows = significant_first(summary)
    found = [answer(result, row) for row in rows[:_MOST_PARAGRAPHS]]
    if rest := rows[_MOST_PARAGRAPHS:]:
        significant = sum(row.significant for row in rest)
        found.append(f"The tables have {len(rest)} more, with significant differences in {significant or 'none'}.")
    return found


def _not_significant(p_value: float) -> str:
    return p_text(p_value) + (", before correction for multiple testing" if p_value <= 0.05 else "")


def _ranking_answer(result: Trial, row: Any) -> str:
    table, noun = rows_of(result.ranking, row), noun_of(result)
    ranked, what = counted(len(table), noun), f"{row.measure}{where(result, row)}"
    if pd.isna(row.p_value):
        return f"The table puts {ranked} in order of {what}, but this trial can't tell that order from chance."
    if not row.significant:
        p = _not_significant(row.p_value)
        return f"The {ranked} don't differ significantly in {what} ({p}). Any order may be chance."
    sentences = [
        f"The {ranked} differ in {what} ({p_text(row.p_value)}), with a heritability of {row.reliability:.2f}."
    ]
    if pd.notna(row.better):
        sentences.append(f"{capital(row.better)}er is better.")
    sides = sides_of(result, row)
    if row.better == "low":
        sides = dict(reversed(sides.items()))
    return " ".join([*sentences, *_standing_out(table, sides, noun, as_share=False)])


def sides_of(result: Trial, row: Any) -> dict[str, str]:
    """What `differs` means in this ranking."""
    about = {key: None if pd.isna(getattr(row, key)) else getattr(row, key) for key in _KEY}
    apart = any(each.code == "disconnected" and about in each.evidence["rankings"] for each in result.findings)
    mean = "the mean of their own set" if apart else "the mean"
    return {"higher": f"Above {mean}", "lower": f"Below {mean}"}


def _loss_answer(result: Trial, row: Any) -> str:
    table, noun = rows_of(result.losses, row), noun_of(result)
    first, nouns = table.iloc[0], plural(noun)
    as_share, rises = first.scale == "share", first.direction == "rise"
    change = table["difference"].mean()
    size = f"{change / table['control_mean'].mean():.0%}" if as_share else _figure(change, change)
    sentences = [
        f"Mean {row.measure}{where(result, row)} is {size} {'higher' if rises else 'lower'} than in the controls."
    ]
    loss = ("relative gain" if rises else "relative loss") if as_share else first.direction
    if pd.isna(row.loss_p_value):
        return f"{sentences[0]} This trial can't tell whether the {nouns} differ in that."
    if row.significant:
        sentences.append(f"The {nouns} differ in the {loss} ({p_text(row.loss_p_value)}).")
        sides = {"lower": f"{capital(loss)} below the average", "higher": f"{capital(loss)} above the average"}
        if as_share and rises:
            # The table has a gain as a loss below 0.
            table = table.assign(value=-table["value"], differs=table["differs"].map(OPPOSITE))
        sentences += _standing_out(table, sides, noun, as_share)
    else:
        p = _not_significant(row.loss_p_value)
        sentences.append(
            f"The {nouns} don't differ significantly in the {loss} ({p}), so any order by it may be chance."
        )
    if as_share:
        sentences.append(f"The {noun} by treatment interaction has {p_text(row.p_value)}.")
    return " ".join(sentences)


def _standing_out(table: pd.DataFrame, sides: dict[str, str], noun: str, as_share: bool) -> Iterator[str]:
    """Those that really differ from the mean, the farthest first."""
    span = np.ptp(table["value"].to_numpy())
    if table["differs"].isna().all():
        yield f"No single {noun} differs significantly from the mean."
    for side, words in sides.items():
        rows = table[table["differs"] == side].sort_values("value", ascending=side == "lower")
        figures = [f"{value:z.0%}" if as_share else _figure(value, span) for value in rows["value"]]
        if len(rows):
            names = [f"{name} ({text})" for name, text in zip(rows["name"], figures, strict=True)]
            yield f"{words}: {joined(names, _MOST_NAMED)}."


def _figure(value: float, like: float) -> str:
    """To the decimals that give `like` three digits."""
    return f"{value:z.{min(decimals(like), 9)}f}"


def _formulas(result: Trial, most: int) -> Iterator[str]:
    summary = result.repeatability
    terms = summary["formula"].str.rpartition(" ~ ")[2]
    groups = list(summary.groupby([terms, summary["unit"], summary["day_correlation"].notna()], sort=False))
    for (_, unit, days_are_correlated), rows in groups[:most]:
        names = [f"{row.measure}{where(result, row)}" for row in rows.itertuples()]
        if len(groups) > 1:
            which = f"The model for {joined(names, max(most, _MOST_NAMED))} has the terms of"
        else:
            which = "Each ranking's model has the terms of" if rows["measure"].nunique() > 1 else "The model is"
        errors = f", and the residuals of a {unit}'s days are correlated (AR1)" if days_are_correlated else ""
        yield f"{which} {rows['formula'].iloc[0]}, in lme4's notation. The unit is the {unit}{errors}."
    if len(groups) > most:
        yield "The table of heritabilities has the other formulas."
