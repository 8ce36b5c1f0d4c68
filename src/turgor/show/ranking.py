"""A trial's rankings and losses: their sentences, charts, tables and methods."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from turgor.core.wording import capital, counted, decimals, listing, plural
from turgor.design.columns import ranked_noun
from turgor.show.chart import BLUE, GREY, GUIDE, RED, Chart, Rows, label
from turgor.show.page import Block, PageTable
from turgor.steps.trial.result import Trial

__all__ = ["answers", "blocks", "charts", "headline", "methods"]

_KEY = ["within", "treatment", "measure"]
_MOST_NAMED, _MOST_PARAGRAPHS, _MOST_CHARTS = 3, 4, 4
_MOST_LEVELS = 40
_MARKS = {"higher": {"color": BLUE, "marker": "^"}, "lower": {"color": RED, "marker": "v"}}
_OPPOSITE = {"higher": "lower", "lower": "higher"}
_PLAIN = {"color": GREY, "marker": "o"}


def headline(result: Trial) -> str:
    summary, nouns = result.repeatability, plural(_noun(result))
    if summary.empty:
        return "This trial's design allows no ranking"
    shown = summary[summary["significant"].astype(bool)]
    if len(shown):
        first = shown.iloc[0]
        rows = shown[(shown["measure"] == first.measure) & shown["within"].isin([first.within])]
        treatments = [repr(name) for name in rows["treatment"].dropna()]
        under = f" under {_joined(treatments)}" if treatments else ""
        return f"The {nouns} differ in {first.measure}{under}{_within(result, first)}"
    tested = summary.dropna(subset="p_value")
    if tested.empty:
        return f"This trial can't show whether the {nouns} differ"
    return f"The {nouns} don't differ significantly in {_joined(list(tested['measure'].unique()))}"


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


def charts(result: Trial) -> list[Chart]:
    """Of every ranking, and then of every treatment against its control. None is drawn until it is asked for."""
    return [*_ranking_charts(result), *_loss_charts(result)]


def blocks(result: Trial) -> list[Block]:
    """For the page."""
    rankings, losses = _ranking_charts(result), _loss_charts(result)
    found: list[Block] = [*rankings[:_MOST_CHARTS], *losses[:_MOST_CHARTS]]
    if len(found) < len(rankings) + len(losses):
        found.append(
            f"These are {len(found)} of {len(rankings) + len(losses)} charts, with those that show a difference "
            "first. The tables have every value, and the result in Python has every chart."
        )
    captions = {
        "Ranking": "Rank 1 is the lowest. The value is the BLUP, with its 95% interval. `blue` is the BLUE.",
        "Losses": "The value is the relative loss or the difference, as the scale says, with its 95% interval. "
        "sti is the stress tolerance index.",
        "Heritability": "The reliability is Cullis's generalised heritability. The repeatability is that of one value.",
        "Variances": "In the square of the measure's unit.",
        "Interactions": "p_value tests the interaction with the treatment, and loss_p_value whether the losses differ.",
    }
    tables = (result.ranking, result.losses, result.repeatability, result.variances, result.interactions)
    for (title, caption), table in zip(captions.items(), tables, strict=True):
        if len(table):
            found.append(PageTable(title, caption, _as_rows(result, table), shown=10))
    return found


def methods(result: Trial) -> list[str]:
    summary, noun = result.repeatability, _noun(result)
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
            names = _joined(list(rows["measure"].unique()), len(rows))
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


def _noun(result: Trial) -> str:
    return ranked_noun(result.setup.rank, result.setup.treatment)


def _joined(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if 1 < len(names) <= most else listing(names, most)


def _within(result: Trial, row: Any) -> str:
    return "" if pd.isna(row.within) else f" in {result.setup.within} {row.within!r}"


def _where(result: Trial, row: Any) -> str:
    return ("" if pd.isna(row.treatment) else f" under {row.treatment!r}") + _within(result, row)


def _rows_of(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Those of the same ranking as `row`."""
    for key in _KEY:
        value = getattr(row, key)
        table = table[table[key].isna() if pd.isna(value) else table[key] == value]
    return table


def _telling_first(summary: pd.DataFrame) -> list[Any]:
    return sorted(summary.itertuples(), key=lambda row: not row.significant)


def _p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def _risk(result: Trial) -> str:
    measures = " and measures" if len(result.setup.titles) > 1 else ""
    text = f"The risk of any false difference from the mean is 5%, over all {plural(_noun(result))}{measures}"
    groups = ["treatment"] if result.repeatability["treatment"].notna().any() else []
    groups += [result.setup.within] if result.setup.within else []
    if groups:
        text += f" of one {' and '.join(groups)}"
    return text + (". The same holds for the losses." if len(result.losses) else ".")


def _paragraphs(result: Trial, summary: pd.DataFrame, answer: Callable[[Trial, Any], str]) -> list[str]:
    rows = _telling_first(summary)
    found = [answer(result, row) for row in rows[:_MOST_PARAGRAPHS]]
    if rest := rows[_MOST_PARAGRAPHS:]:
        significant = sum(row.significant for row in rest)
        found.append(f"The tables have {len(rest)} more, with significant differences in {significant or 'none'}.")
    return found


def _not_shown(p_value: float) -> str:
    return _p(p_value) + (", before correction for multiple testing" if p_value <= 0.05 else "")


def _ranking_answer(result: Trial, row: Any) -> str:
    table, noun = _rows_of(result.ranking, row), _noun(result)
    ranked, what = counted(len(table), noun), f"{row.measure}{_where(result, row)}"
    if pd.isna(row.p_value):
        return f"The table puts {ranked} in order of {what}, but this trial can't tell that order from chance."
    if not row.significant:
        return (
            f"The {ranked} don't differ significantly in {what} ({_not_shown(row.p_value)}). Any order may be chance."
        )
    sentences = [f"The {ranked} differ in {what} ({_p(row.p_value)}), with a heritability of {row.reliability:.2f}."]
    if pd.notna(row.better):
        sentences.append(f"{capital(row.better)}er is better.")
    sides = _sides(result, row)
    if row.better == "low":
        sides = dict(reversed(sides.items()))
    return " ".join([*sentences, *_standing_out(table, sides, noun, as_share=False)])


def _sides(result: Trial, row: Any) -> dict[str, str]:
    """What `differs` means in this ranking."""
    about = {key: None if pd.isna(getattr(row, key)) else getattr(row, key) for key in _KEY}
    apart = any(each.code == "disconnected" and about in each.evidence["rankings"] for each in result.findings)
    mean = "the mean of their own set" if apart else "the mean"
    return {"higher": f"Above {mean}", "lower": f"Below {mean}"}


def _loss_answer(result: Trial, row: Any) -> str:
    table, noun = _rows_of(result.losses, row), _noun(result)
    first, nouns = table.iloc[0], plural(noun)
    as_share, rises = first.scale == "share", first.direction == "rise"
    change = table["difference"].mean()
    size = f"{change / table['control_mean'].mean():.0%}" if as_share else _figure(change, change)
    sentences = [
        f"Mean {row.measure}{_where(result, row)} is {size} {'higher' if rises else 'lower'} than in the controls."
    ]
    loss = ("relative gain" if rises else "relative loss") if as_share else first.direction
    if pd.isna(row.loss_p_value):
        return f"{sentences[0]} This trial can't tell whether the {nouns} differ in that."
    if row.significant:
        sentences.append(f"The {nouns} differ in the {loss} ({_p(row.loss_p_value)}).")
        sides = {"lower": f"{capital(loss)} below the average", "higher": f"{capital(loss)} above the average"}
        if as_share and rises:
            # The table has a gain as a loss below 0.
            table = table.assign(value=-table["value"], differs=table["differs"].map(_OPPOSITE))
        sentences += _standing_out(table, sides, noun, as_share)
    else:
        sentences.append(
            f"The {nouns} don't differ significantly in the {loss} ({_not_shown(row.loss_p_value)}), so any order by "
            "it may be chance."
        )
    if as_share:
        sentences.append(f"The {noun} by treatment interaction has {_p(row.p_value)}.")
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
            yield f"{words}: {_joined([f'{name} ({text})' for name, text in zip(rows['name'], figures, strict=True)])}."


def _figure(value: float, like: float) -> str:
    """To the decimals that give `like` three digits."""
    return f"{value:z.{min(decimals(like), 9)}f}"


def _formulas(result: Trial, most: int) -> Iterator[str]:
    summary = result.repeatability
    models = [summary["formula"].str.rpartition(" ~ ")[2], summary["unit"], summary["day_correlation"].notna()]
    groups = list(summary.groupby(models, sort=False))
    for (_, unit, in_time), rows in groups[:most]:
        names = [f"{row.measure}{_where(result, row)}" for row in rows.itertuples()]
        if len(groups) > 1:
            which = f"The model for {_joined(names, max(most, _MOST_NAMED))} has the terms of"
        else:
            which = "Each ranking's model has the terms of" if rows["measure"].nunique() > 1 else "The model is"
        errors = f", and the residuals of a {unit}'s days are correlated (AR1)" if in_time else ""
        yield f"{which} {rows['formula'].iloc[0]}, in lme4's notation. The unit is the {unit}{errors}."
    if len(groups) > most:
        yield "The table of heritabilities has the other formulas."


def _ranking_charts(result: Trial) -> list[Chart]:
    return [_ranking_chart(result, row) for row in _telling_first(result.repeatability)]


def _loss_charts(result: Trial) -> list[Chart]:
    return [_loss_chart(result, row) for row in _telling_first(result.interactions)]


def _ranking_chart(result: Trial, row: Any) -> Chart:
    whole, noun, title = _rows_of(result.ranking, row), _noun(result), result.setup.titles[row.measure]
    caption = "BLUPs with 95% intervals." if whole["low"].notna().any() else "Adjusted values, with no intervals."
    caption += " The dashed line is their mean."
    table = whole[::-1] if row.better == "high" else whole
    if len(table) > _MOST_LEVELS:
        caption += f" These are the {_MOST_LEVELS // 2} at each end, of {len(table):,}."
        table = pd.concat([table.head(_MOST_LEVELS // 2), table.tail(_MOST_LEVELS // 2)])
    if not row.significant:
        caption += f" The {plural(noun)} don't differ significantly, so they are sorted by name."
        table = table.sort_values("name")
    elif pd.notna(row.better):
        caption += " The best are at the top."
    names = [label(name, whole=True) for name in table["name"]]
    lines = max(name.count("\n") for name in names) + 1

    def draw(axes: Axes) -> None:
        y = np.arange(len(table))
        for chosen, style, name in _marked(table, _sides(result, row)):
            rows = table[chosen]
            axes.hlines(y[chosen], rows["low"], rows["high"], color=style["color"], alpha=0.45, linewidth=2)
            axes.plot(rows["value"], y[chosen], linestyle="", label=name, **style)
        axes.axvline(whole["value"].mean(), **GUIDE)
        if len(table) < len(whole) and row.significant:
            axes.axhline(len(table) / 2 - 0.5, color=GREY, linewidth=0.8)
        axes.set_yticks(y, names)
        axes.set(xlabel=label(title, whole=True), ylabel=label(str(result.setup.rank), whole=True))
        axes.set_ylim(len(table) - 0.4, -0.6)
        axes.grid(axis="x")

    height_in = 0.9 + (0.04 + 0.15 * lines) * len(table)
    return Chart(f"{title}{_where(result, row)}", caption, draw, height_in, rows=_as_rows(result, whole))


def _loss_chart(result: Trial, row: Any) -> Chart:
    table, noun, title = _rows_of(result.losses, row), _noun(result), result.setup.titles[row.measure]
    first, wet, dry = table.iloc[0], table["control_mean"], table["stressed_mean"]
    as_share, rises = first.scale == "share", first.direction == "rise"
    verb = "Rises" if rises else "Falls"
    words = {"higher": f"{verb} more", "lower": f"{verb} less"}
    if not rises:
        words = {side: words[other] for side, other in _OPPOSITE.items()}
    # A point above the line has the lower loss, unless the loss is a rise.
    sides = table if rises and not as_share else table.assign(differs=table["differs"].map(_OPPOSITE))

    def draw(axes: Axes) -> None:
        for chosen, style, name in _marked(sides, words):
            axes.plot(wet[chosen], dry[chosen], linestyle="", alpha=0.8, label=name, **style)
        ends = np.array([wet.min(), wet.max()])
        axes.plot(ends, ends * dry.mean() / wet.mean() if as_share else ends + dry.mean() - wet.mean(), **GUIDE)
        farthest = [table[table["differs"] == "lower"].head(1), table[table["differs"] == "higher"].tail(1)]
        for end in pd.concat(farthest).itertuples():
            side = "right" if end.control_mean > ends.mean() else "left"
            place: dict[str, Any] = {"xytext": (0, 5), "textcoords": "offset points", "ha": side, "size": 8.5}
            axes.annotate(label(end.name, whole=True), (end.control_mean, end.stressed_mean), **place)
        axes.set_xlabel(label(f"{title} under {result.setup.control}", whole=True))
        axes.set_ylabel(label(f"{title} under {row.treatment}", whole=True))
        axes.margins(0.08)

    caption = (
        f"Each point is one {noun}'s two adjusted means (BLUEs). The dashed line shows the average "
        f"{'relative change' if as_share else 'change'}."
    )
    heading = f"{title}{_where(result, row)}, against the controls"
    return Chart(heading, caption, draw, 3.4, rows=_as_rows(result, table))


def _marked(table: pd.DataFrame, words: dict[str, str]) -> Iterator[tuple[np.ndarray, Any, str | None]]:
    """For each kind of point: which rows are of it, its style, and its name in the legend."""
    alike = table["differs"].isna().to_numpy()
    if alike.any():
        yield alike, _PLAIN, None if alike.all() else "Not significant"
    for side, name in words.items():
        chosen = (table["differs"] == side).to_numpy()
        if chosen.any():
            yield chosen, _MARKS[side], name


def _as_rows(result: Trial, table: pd.DataFrame) -> Rows:
    """With each measure's unit beside its name."""
    table = table.assign(measure=table["measure"].map(result.setup.titles)).dropna(axis="columns", how="all")
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
