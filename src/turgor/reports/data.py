"""What the data looks like."""

import numpy as np
from matplotlib.axes import Axes

from turgor.core.samples import Spectra
from turgor.core.study import Study
from turgor.core.target import as_classes
from turgor.core.wording import file_name
from turgor.explanations.cases import Cases, in_turns
from turgor.explanations.photos import thumbnails
from turgor.reports.chart import GUIDE, Chart, class_label, colour, line
from turgor.reports.page import Block, Gallery, Picture, Section, Table
from turgor.reports.spectrum_axes import finish, level_name, trace
from turgor.spectra.recipe import SpectraRecipe

_PHOTOS = 12
_MOST_SPECTRA = 2000
_MOST_SPREADS = 6


def data_section(study: Study) -> Section:
    groups, spectra = _groups(study), study.samples.inputs
    rows: list[list[object]] = [[study.target.column, "Samples", "Share", *["Plants"] * bool(study.group)]]
    for name, members in groups.items():
        plants = [len(set(study.plants[members & study.named]))] * bool(study.group)
        rows.append([name, members.sum(), f"{members.mean():.0%}", *plants])
    left_out = f"Left out as unusable: {len(study.samples.skipped)}." if study.samples.skipped else ""
    if unnamed := int(np.sum(~study.named)):
        left_out += f" {unnamed} of these name no plant, and are in no score."
    blocks: list[Block] = [class_spectra(study, spectra, groups) if isinstance(spectra, Spectra) else _photos(study)]
    return Section("Data", [*blocks, Table("What was measured", left_out.strip(), rows, wide=False)])


def _groups(study: Study) -> dict[str, np.ndarray]:
    """The rows of each class, or of each third of the values."""
    if not study.target.is_value:
        return {name: study.y == code for code, name in enumerate(study.target.classes)}
    third = as_classes(study.y)
    thirds = [third == each for each in np.unique(third)]
    return {f"{study.y[rows].min():.4g} to {study.y[rows].max():.4g}": rows for rows in thirds}


def class_spectra(study: Study, spectra: Spectra, groups: dict[str, np.ndarray]) -> Chart:
    recipe, classes = SpectraRecipe.of(spectra), []
    for code, (name, members) in enumerate(groups.items()):
        if len(rows := np.flatnonzero(members)):
            values = spectra.values[rows[:: len(rows) // _MOST_SPECTRA + 1]]
            shown = name if study.target.is_value else class_label(study.target, code)
            classes.append((code, shown, values.mean(axis=0), np.quantile(values, [0.1, 0.9], axis=0)))
    overall, spread = np.mean([mean for _, _, mean, _ in classes], axis=0), len(classes) <= _MOST_SPREADS

    def draw(level: Axes, difference: Axes) -> None:
        for code, name, mean, middle in classes:
            level.plot(*trace(recipe, mean), label=name, **line(code, study.target))
            if spread:
                level.fill_between(*trace(recipe, *middle), color=colour(code, study.target), alpha=0.16, linewidth=0)
            difference.plot(*trace(recipe, mean - overall), **line(code, study.target))
        difference.axhline(0, **GUIDE)
        level.set_ylabel(level_name(recipe, overall))
        difference.set_ylabel("Difference")
        finish(recipe, level, difference)

    caption = "Above, each mean" + ", with the middle 80% of its spectra shaded" * spread
    caption += ". Below, how each differs from the mean of them all."
    return Chart(f"Spectra by {study.target.column}", caption, draw, height_in=4.3, wide=True, panels=(2, 1))


def _photos(study: Study) -> Gallery:
    rows = in_turns(study.y, study.target)[: max(_PHOTOS, study.target.width)]
    rows = rows[np.argsort(study.y[rows], kind="stable")]
    photos = thumbnails(Cases(study.samples[rows], study.y[rows]), study.target)
    pictures = [Picture(each.uri, [f"{study.target.column}: {each.truth}", file_name(each.id)]) for each in photos]
    return Gallery("Sample photos", "Drawn at random, evenly over the labels.", pictures)
