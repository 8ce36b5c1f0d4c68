"""All that a page shows of spectra: the data, and what a model goes by."""

from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from turgor.core.samples import Spectra
from turgor.core.wording import capital, counted, plural
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.show.chart import BLUE, GREY, GUIDE, RED, Chart, class_label, colour, label, line
from turgor.show.features import mark_features
from turgor.show.page import Block, PageTable, Section
from turgor.spectra.named_bands import PASSBANDS_NM, band_key
from turgor.spectra.recipe import SpectraRecipe
from turgor.spectra.selection import spanned
from turgor.stats.evaluation import METRIC_NAMES
from turgor.steps.explain import sentences, wavelengths
from turgor.steps.explain.explanation import Explanation
from turgor.steps.explain.indices import INDICES_NM, IndexComparison
from turgor.steps.explain.recurrence import least_importance
from turgor.steps.explain.spectra import ExplainedSpectrum, SpectraExplanation, is_unordered, pls_tables

_MOST_SPECTRA = 2000
_MOST_SHADED_CLASSES = 6
_MOST_EQUATIONS = 6
_MOST_POINTS = 700
_GAP_STEPS = 8
_INK = "#33414b"
_PALE_INK = "#a3acb3"


class _ClassSpectrum(NamedTuple):
    code: int
    name: str
    mean: np.ndarray
    deciles: np.ndarray
    """The first and the ninth."""


def described(recipe: SpectraRecipe) -> str:
    wavelengths_nm = recipe.axis if recipe.wavelengths_nm else None
    bands = f"Each spectrum had {len(recipe.bands):,} bands ({spanned(recipe.bands, wavelengths_nm)})"
    if recipe.multispectral:
        passbands = [PASSBANDS_NM[band_key(band)] for band in recipe.bands]
        filters = ", ".join(f"{low} to {high}" for low, high in passbands)
        return f"{bands}. Of a full spectrum, these are the means from {filters} nm."
    if wavelengths_nm is None:
        return f"{bands} of unknown wavelength."
    return f"{bands}."


def inputs(study: Study, spectra: Spectra, classes: dict[str, np.ndarray]) -> Chart:
    """The mean spectrum of each class. `classes` says for each which rows it has."""
    recipe, target = SpectraRecipe.of(spectra), study.target
    summaries = []
    for code, (name, members) in enumerate(classes.items()):
        rows = np.flatnonzero(members)
        if len(rows):
            values = spectra.values[rows[:: len(rows) // _MOST_SPECTRA + 1]]
            shown = name if target.is_value else class_label(target, code)
            summaries.append(_ClassSpectrum(code, shown, values.mean(axis=0), np.quantile(values, [0.1, 0.9], axis=0)))
    overall = np.mean([summary.mean for summary in summaries], axis=0)
    shaded = len(summaries) <= _MOST_SHADED_CLASSES

    def draw(level: Axes, difference: Axes) -> None:
        for code, name, mean, deciles in summaries:
            level.plot(*_drawable(recipe, mean), label=name, **line(code, target))
            if shaded:
                level.fill_between(*_drawable(recipe, *deciles), color=colour(code, target), alpha=0.16, linewidth=0)
            difference.plot(*_drawable(recipe, mean - overall), **line(code, target))
        difference.axhline(0, **GUIDE)
        level.set_ylabel(_axis_name(recipe, overall))
        difference.set_ylabel("Difference")
        _annotate(recipe, level, difference)

    above = "each mean, with the middle 80% of its spectra shaded" if shaded else "each mean"
    caption = f"Above, {above}. Below, how each differs from the mean of them all."
    return Chart(f"Spectra by {target.column}", caption, draw, height_in=4.3, wide=True, panels=(2, 1))


def sections(why: Explanation, parts: SpectraExplanation, held_out: bool) -> list[Section]:
    model, test = why.model, parts.deletion
    if model.target.is_value:
        change = f"moves the predicted {model.target.column} towards the average"
    else:
        change = "lowers the model's confidence (in log-odds)"
    check = (
        f"To check this figure, the most important {test.share:.0%} of each spectrum's bands were replaced with those "
        f"of an average leaf. That {change} by {test.ranked:.3g}. Replacing as many bands at random places gives "
        f"{test.random:.3g}. If the model does rely on the important bands, the first number is well above the second."
    )
    if test.ranked <= max(test.random, 0):
        check += " So this ranking is no better than chance: don't read much into it."
    blocks: list[Block] = [overview(model, parts), check]
    if why.indices and why.indices.scores:
        blocks.append(_indices(model, why.indices))
    examples = [_example(model, parts.recipe, each) for each in parts.examples]
    return [Section("What the model relies on", blocks), Section("Single spectra", examples)]


def overview(model: Model, parts: SpectraExplanation) -> Chart:
    recipe, target = parts.recipe, model.target
    typical = wavelengths.typical(model)
    means = [typical] if target.is_value else model.arrays["class_means"]
    folds = parts.recurrence.folds
    frame = parts.to_frame().dropna(axis=1)
    below = [name for name in ("correlation", "vip") if name in frame]

    def draw(level: Axes, importance: Axes, *others: Axes) -> None:
        for code, mean in enumerate(means):
            name = "mean spectrum" if target.is_value else class_label(target, code)
            level.plot(*_drawable(recipe, mean), label=name, **line(code, target))
        level.set_ylabel(_axis_name(recipe, typical))
        if folds is not None:
            spread = _drawable(recipe, folds.min(axis=0), folds.max(axis=0))
            importance.fill_between(*spread, color=_INK, alpha=0.25, linewidth=0, label="range over folds")
            importance.plot(*_drawable(recipe, parts.importance), color=_INK, linewidth=1.1)
            peaks = parts.peaks
            if peaks:
                importance.plot(recipe.axis[peaks], parts.importance[peaks], "v", color="black", ms=7, label="recurs")
        else:
            importance.fill_between(*_drawable(recipe, parts.importance), color=_INK, linewidth=0)
        importance.set(ylabel="Importance (top = 1)", ylim=(0, None))
        for name, axes in zip(below, others, strict=True):
            axes.plot(*_drawable(recipe, frame[name].to_numpy()), color=_INK, linewidth=0.9)
            axes.axhline(1 if name == "vip" else 0, **GUIDE)
            axes.set(ylabel="PLS VIP" if name == "vip" else "Band alone (r)")
        _annotate(recipe, level, importance, *others)

    # The download names each band by its heading, and leaves the coefficients to a chart of their own.
    table = frame.drop(columns="band").rename(columns={"name": "band"}).round(4)
    if parts.pls:
        table = table.drop(columns=list(parts.pls.coefficients))
    rows = [list(table.columns), *table.to_numpy().tolist()]
    panels = [3, 3] + [2] * len(below)
    title = f"Importance by {'wavelength' if recipe.wavelengths_nm else 'band'}"
    caption = _overview_caption(model, parts, frame)
    return Chart(title, caption, draw, height_in=1 + 0.52 * sum(panels), wide=True, panels=panels, rows=rows)


def _overview_caption(model: Model, parts: SpectraExplanation, frame: pd.DataFrame) -> str:
    target = model.target
    size = round(wavelengths.window_width(parts.recipe))
    width = f"{size} nm" if parts.recipe.wavelengths_nm else counted(size, "band")
    caption = (
        f"Importance is how much a window of about {width} supports the prediction, averaged over {parts.count} "
        f"spectra. The means are of the training data. {parts.summary}"
    )
    if parts.recurrence.folds is not None:
        caption += (
            f" A region recurs if it has over {least_importance(len(frame)):.2g} times the mean importance in the "
            f"model and in each of {len(parts.recurrence.folds)} refits, which each lack a fold of these data."
        )
    if "correlation" in frame:
        if is_unordered(target):
            measure = f"correlation ratio with {target.column}"
        elif target.classes:
            measure = f"correlation with {target.column} (from {target.classes[0]} to {target.classes[-1]})"
        else:
            measure = f"correlation with {target.column}"
        caption += (
            f" Below it is each band's own {measure}. A band can follow the target "
            "closely and still get no weight, as when the model reads a feature from its flanks."
        )
    if "vip" in frame:
        own = "the model's own" if "pls/vip" in model.arrays else "a second opinion, from a PLS model of these spectra"
        caption += f" VIP is {own}; bands above 1 count as important."
    return caption


def pls_section(model: Model) -> Section:
    """Empty unless the model is PLS."""
    tables = pls_tables(model)
    if tables is None:
        return Section("PLS", [])
    recipe = cast(SpectraRecipe, model.recipe)
    count = model.details["components"]
    frame = tables.coefficients
    names = list(tables.intercepts)[:_MOST_EQUATIONS]

    def coefficients(*panels: Axes) -> None:
        for name, axes in zip(names, panels, strict=True):
            series = frame[[name, f"{name}_low", f"{name}_high"]].to_numpy().T
            bands, value, low, high = _drawable(recipe, *series)
            axes.fill_between(bands, low, high, color=BLUE, alpha=0.25, linewidth=0)
            axes.plot(bands, value, color=BLUE, linewidth=0.9)
            axes.axhline(0, **GUIDE)
            axes.set_ylabel(capital("\n".join(label(part) for part in name.split("_", 1))))
        _annotate(recipe, *panels)

    def errors(axes: Axes) -> None:
        axes.plot(range(1, len(tables.errors) + 1), tables.errors, "o-", color=BLUE, markersize=3)
        axes.plot(count, tables.errors[count - 1], "o", color=RED, markersize=8, label=f"used: {count}")
        axes.set(xlabel="Components", ylabel="RMSECV", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))

    steps = model.details["preprocessing"]
    spectrum = "the SNV of a spectrum" if "SNV" in steps else "a spectrum as it is (reflectance as a fraction)"
    intercepts = ", ".join(f"{value:.6g}" for value in tables.intercepts.values())
    about = (
        f"They apply to {spectrum}, with the intercept {intercepts}. Shaded are 95% jackknife intervals, from fits "
        "that each lack a fold of the plants. They hold for one band at a time, with this number of components."
    )
    curve = (
        f"The error on plants that were left out in tuning (preprocessing: {steps}). A number that is chosen by this "
        "curve looks a little better on it than it is, so report the model's validated score."
    )
    rows = [["band", *frame], ["intercept", *(tables.intercepts.get(name) for name in frame)]]
    rows += [[band, *row] for band, row in zip(recipe.bands, frame.to_numpy(), strict=True)]
    coefficient_chart = Chart(
        "PLS coefficients",
        about,
        coefficients,
        height_in=1.6 + 1.4 * len(names),
        wide=True,
        panels=[1] * len(names),
        rows=rows,
    )
    error_rows = [("components", "RMSECV"), *enumerate(tables.errors, 1)]
    return Section("PLS", [coefficient_chart, Chart("Error by components", curve, errors, rows=error_rows)])


def _indices(model: Model, indices: IndexComparison) -> PageTable:
    rows = [["Predictor", "Wavelengths (nm)", capital(METRIC_NAMES[model.target.headline]), "The model adds"]]
    if indices.model:
        rows.append([f"The model ({model.method})", "all", indices.model.score.cell(), "–"])
    for index in indices.scores:
        wavelengths_nm = " and ".join(map(str, INDICES_NM[index.name])) if index.name in INDICES_NM else "–"
        added = index.model_lead.cell() if index.model_lead else "–"
        rows.append([index.name, wavelengths_nm, index.score.cell(), added])
    groups = plural(group_noun(model.provenance.group))
    caption = f"Each index is fitted by a linear model and scored on held-out {groups}"
    if indices.same_folds:
        caption += ", on the model's own folds."
    else:
        caption += " of this data, which the model was not refitted to."
    if indices.scores[0].model_lead:
        caption += " Where the last interval includes 0, the model is not shown to beat the index."
    else:
        rows = [row[:-1] for row in rows]
    return PageTable("The model against the standard indices", caption, rows)


def _example(model: Model, recipe: SpectraRecipe, one: ExplainedSpectrum) -> Chart:
    def draw(level: Axes, evidence: Axes) -> None:
        level.plot(*_drawable(recipe, wavelengths.typical(model)), label="typical", color=GREY, linestyle=(0, (4, 1.5)))
        level.plot(*_drawable(recipe, one.values), label="this spectrum", color="black", linewidth=1.1)
        level.set_ylabel("Reflectance" if _is_reflectance(recipe, one.values) else "Value")
        scaled = one.evidence / (np.abs(one.evidence).max() or 1.0)
        # In greys, since colours stand for classes elsewhere on the page.
        evidence.fill_between(*_drawable(recipe, scaled.clip(min=0)), color=_INK, linewidth=0, label="for")
        evidence.fill_between(*_drawable(recipe, scaled.clip(max=0)), color=_PALE_INK, linewidth=0, label="against")
        evidence.set_ylabel("Evidence (top = 1)")
        _annotate(recipe, level, evidence)

    name = one.name
    caption = f"Predicted: {one.predicted}."
    if one.truth:
        caption += f" True: {one.truth}."
    caption += " " + sentences.of_one_spectrum("the prediction", recipe, wavelengths.peaks(recipe, one.evidence))
    if one.unfamiliar:
        caption += f" It is unlike the training data ({one.unfamiliar}), so don't trust the prediction."
    rows = [("band", "value", "evidence"), *zip(recipe.bands, one.values, one.evidence.astype(np.float32), strict=True)]
    return Chart(f"Spectrum {name}", caption, draw, height_in=3.5, wide=True, panels=(1, 1), rows=rows)


def _drawable(recipe: SpectraRecipe, *series: np.ndarray) -> list[np.ndarray]:
    """The axis and each series, ready to draw: thinned to what the eye resolves, and broken where bands are missing."""
    axis = recipe.axis
    step = len(axis) // _MOST_POINTS + 1
    gaps = np.flatnonzero(np.diff(axis[::step]) > _GAP_STEPS * step * np.median(np.diff(axis))) + 1
    return [np.insert(each[::step].astype(float), gaps, np.nan) for each in (axis, *series)]


def _axis_name(recipe: SpectraRecipe, spectrum: np.ndarray) -> str:
    return "Reflectance (fraction)" if _is_reflectance(recipe, spectrum) else "Value (as given)"


def _is_reflectance(recipe: SpectraRecipe, spectrum: np.ndarray) -> bool:
    has_known_bands = recipe.wavelengths_nm is not None or recipe.multispectral
    return has_known_bands and spectrum.min() > -0.1 and spectrum.max() < 1.5


def _annotate(recipe: SpectraRecipe, *panels: Axes) -> None:
    """Label the shared axis, shade the known features on every panel and name them above the first."""
    start, stop = recipe.axis[[0, -1]]
    panels[-1].set(xlim=(start, stop), xlabel="Wavelength (nm)" if recipe.wavelengths_nm else "Band (number)")
    if recipe.multispectral:
        panels[-1].set(xticks=recipe.axis, xticklabels=recipe.bands, xlabel="Band")
    if recipe.wavelengths_nm is None:
        return
    shown = [feature for feature in wavelengths.FEATURES if start <= (feature.start_nm + feature.stop_nm) / 2 <= stop]
    mark_features(panels, shown)
