"""The explanations of a model of spectra."""

import numpy as np
from matplotlib.axes import Axes

from turgor.core.evaluation import METRIC_NAMES
from turgor.core.wording import capital, file_name
from turgor.explanations import wavelengths, wording
from turgor.explanations.indices import INDICES_NM, IndexComparison
from turgor.explanations.spectra import ExplainedSpectrum, SpectraExplanation
from turgor.model.model import Model
from turgor.reports.chart import BLUE, GREY, GUIDE, RED, Chart, class_label, line
from turgor.reports.page import Block, Section, Table
from turgor.reports.spectrum_axes import finish, level_name, trace
from turgor.spectra.recipe import SpectraRecipe


def sections(model: Model, parts: SpectraExplanation, indices: IndexComparison | None) -> list[Section]:
    recipe, test = model.recipe, parts.deletion
    assert isinstance(recipe, SpectraRecipe)
    lost = "pulls the prediction back" if model.target.is_value else "lowers the log-odds of the prediction"
    check = (
        f"As a check, making the top {test.share:.0%} of the bands typical {lost} by {test.ranked:.3g}, "
        f"against {test.random:.3g} for as many bands elsewhere. "
        "No leaf has such a spectrum, so only the comparison counts."
    )
    if test.ranked <= test.random:
        check += " So this ranking is no better than chance: don't read much into it."
    blocks: list[Block] = [_importance(model, recipe, parts), check]
    if indices and indices.scores:
        blocks.append(_indices(model, indices))
    examples = [_example(model, recipe, each) for each in parts.examples]
    return [Section("What the model goes by", blocks), Section("Single spectra", examples)]


def _importance(model: Model, recipe: SpectraRecipe, parts: SpectraExplanation) -> Chart:
    typical, target = wavelengths.typical(model), model.target
    means = [typical] if target.is_value else model.arrays["class_means"]

    def draw(level: Axes, importance: Axes, vip: Axes | None = None) -> None:
        for code, mean in enumerate(means):
            name = "mean spectrum" if target.is_value else class_label(target, code)
            level.plot(*trace(recipe, mean), label=name, **line(code, target))
        level.set_ylabel(level_name(recipe, typical))
        importance.fill_between(*trace(recipe, parts.importance), color="#33414b", linewidth=0)
        importance.set(ylabel="Importance (top = 1)", ylim=(0, 1.05))
        if vip and parts.vip is not None:
            vip.plot(*trace(recipe, parts.vip), color="#33414b", linewidth=0.9)
            vip.axhline(1, **GUIDE)
            vip.set(ylabel="PLS VIP", ylim=(0, None))
        finish(recipe, *filter(None, (level, importance, vip)))

    width = f"{wavelengths.window_width(recipe):.0f} {'nm' if recipe.wavelengths_nm else 'bands'}"
    caption = (
        f"Importance is how much a window of about {width} supports the prediction, averaged over {parts.count} "
        f"spectra. It is highest {wording.strongest(recipe, parts.importance)}. The means are of the training data."
    )
    columns = {"band": recipe.bands, "importance": parts.importance.round(4)}
    if parts.vip is not None:
        own = "the model's own" if "pls/vip" in model.arrays else "a second opinion, from a PLS model of these spectra"
        caption += f" VIP is {own}; bands above 1 count as important."
        columns["vip"] = parts.vip.round(4)
    panels = (3, 2.6) if parts.vip is None else (3, 2.6, 1.7)
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    title = f"Importance by {'wavelength' if recipe.wavelengths_nm else 'band'}"
    return Chart(title, caption, draw, height_in=1 + 0.55 * sum(panels), wide=True, panels=panels, rows=rows)


def _indices(model: Model, indices: IndexComparison) -> Table:
    rows = [["Predictor", "Wavelengths (nm)", capital(METRIC_NAMES[model.target.headline]), "The model adds"]]
    if indices.model:
        rows.append([f"The model ({model.method})", "all", f"{indices.model.metrics[indices.model.headline]}", "–"])
    for index in indices.scores:
        added = f"{index.model_lead}" if index.model_lead else "–"
        rows.append([index.name, " and ".join(map(str, INDICES_NM.get(index.name, "–"))), f"{index.score}", added])
    caption = "Each index is fitted by a linear model and scored on held-out plants"
    caption += (
        ", on the model's own folds." if indices.same_folds else " of this data, which the model was not refitted to."
    )
    if indices.scores[0].model_lead:
        caption += " Where the last interval includes 0, the model is not shown to beat the index."
    else:
        rows = [row[:-1] for row in rows]
    return Table("The model against the standard indices", caption, rows)


def _example(model: Model, recipe: SpectraRecipe, one: ExplainedSpectrum) -> Chart:
    def draw(level: Axes, evidence: Axes) -> None:
        level.plot(*trace(recipe, wavelengths.typical(model)), label="typical", color=GREY, linestyle=(0, (4, 1.5)))
        level.plot(*trace(recipe, one.values), label="this spectrum", color="black", linewidth=1.1)
        level.set_ylabel(level_name(recipe, one.values).split(" (")[0])
        scaled = one.evidence / (np.abs(one.evidence).max() or 1.0)
        evidence.fill_between(*trace(recipe, scaled.clip(min=0)), color=RED, linewidth=0, label="for")
        evidence.fill_between(*trace(recipe, scaled.clip(max=0)), color=BLUE, linewidth=0, label="against")
        evidence.set_ylabel("Evidence (top = 1)")
        finish(recipe, level, evidence)

    name = file_name(one.id)
    caption = f"Predicted: {one.predicted}." + f" True: {one.truth}." * bool(one.truth)
    caption += f" The evidence for the prediction is strongest {wording.strongest(recipe, one.evidence)}."
    if one.unfamiliar:
        caption += f" It is unlike the training data ({one.unfamiliar}), so don't trust the prediction."
    rows = [("band", "value", "evidence"), *zip(recipe.bands, one.values, one.evidence.astype(np.float32), strict=True)]
    return Chart(f"Spectrum {name}", caption, draw, height_in=3.5, wide=True, panels=(1, 1), rows=rows)
