"""The page on a trial: the answer, the time courses, the onsets, the map by wavelength, the ranking and the methods."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from turgor.core.errors import InputError
from turgor.core.version import VERSION
from turgor.core.wording import counted, plural
from turgor.show import ranking, ranking_charts
from turgor.show import trial_answer as answer
from turgor.show.chart import Chart
from turgor.show.page import Block, PageTable, Section, Verdict, write_page
from turgor.show.phrases import joined
from turgor.show.trial_answer import spoken
from turgor.show.trial_charts import course_charts, onset_charts, table_rows, wavelength_charts
from turgor.steps.trial.course import LEARNT_VARIANCE
from turgor.steps.trial.result import Trial
from turgor.steps.trial.rotation import ROTATIONS

_MOST_COURSES, _MOST_WIDE_CHARTS = 8, 6
_WHOLE = {
    "whole_spectrum": "Whole spectra, in up to 120 bands and at equal brightness where they had wavelengths,",
    "whole_photo": "Photos' MobileNetV3 features",
}
_OMISSIONS = ("left_out", "refused_inputs", "wild_values")


def write_trial(result: Trial, path: Path, about: str = "") -> None:
    setup = result.setup
    serious = [f"{each.message} {each.remedy}" for each in result.findings if each.severity == "serious"]
    warnings = [each.message for each in result.findings if each.severity == "warning"]
    tone: Literal["good", "doubtful", "bad"] = "doubtful"
    if serious:
        tone = "bad"
    elif not warnings and (len(result.spells) or result.repeatability["significant"].any()):
        tone = "good"
    answers = {"The design": serious} | answer.answers(result) | {"Cautions": warnings}

    sections = [
        Section("Ranking", ranking_charts.blocks(result)),
        *_against_the_controls(result),
        Section("Findings", [each for each in result.findings if each.severity != "serious"]),
        Section("Methods", [" ".join(_methods(result))]),
    ]
    counts = [counted(setup.plants, setup.plant_noun)]
    if answer.has_several_days(result):
        counts.append(counted(len(setup.days), "day"))
    counts.append(counted(len(setup.titles), "measure"))
    title = f"Ranking by {setup.rank}" if setup.rank else f"Treatments against {setup.control!r}"
    if setup.within:
        counts.append(f"each {setup.within} apart")
    if about:
        counts.append(about)
    write_page(
        path, title, " · ".join(counts), Verdict(tone, answer.headline(result), answers), sections, result.input_counts
    )


def charts(result: Trial) -> list[Chart]:
    """Every one, the most telling first."""
    return [*ranking_charts.charts(result), *course_charts(result), *onset_charts(result), *wavelength_charts(result)]


def overview(result: Trial) -> Chart:
    found = charts(result)
    if not found:
        raise InputError("This trial has nothing to plot. Its findings say why.")
    return found[0]


def _first_few(all_charts: list[Chart], most: int) -> list[Block]:
    blocks: list[Block] = [*all_charts[:most]]
    if len(all_charts) > most:
        blocks.append(f"These are {most} of {len(all_charts)} figures. In Python, the result's figures() has them all.")
    return blocks


def _against_the_controls(result: Trial) -> list[Section]:
    by_wavelength = _first_few(wavelength_charts(result), _MOST_WIDE_CHARTS)
    if not answer.has_several_days(result):
        return [Section("Against the controls", _single_comparison(result)), Section("Wavelengths", by_wavelength)]
    return [
        Section("Time courses", _courses(result)),
        Section("Onsets", [*_first_few(onset_charts(result), _MOST_WIDE_CHARTS), *_onset_tables(result)]),
        Section("Days by wavelength", by_wavelength),
    ]


def _single_comparison(result: Trial) -> list[Block]:
    if result.days.empty:
        return []
    introduction = "Each treatment's difference from the controls. It has no interval, since the design allows none."
    if result.days["low"].notna().any():
        introduction = (
            "Each treatment's difference from the controls, with its 95% interval. A filled point is significant."
        )
    table = PageTable("Means and differences", "", table_rows(result, result.days.drop(columns="day")), shown=20)
    blocks = [introduction, *_first_few(course_charts(result), _MOST_COURSES), table]
    if len(result.tests):
        caption = "The p-value allows for the number of primary measures and treatments."
        blocks.append(PageTable("Tests", caption, table_rows(result, result.tests), shown=10))
    return blocks


def _courses(result: Trial) -> list[Block]:
    if result.days.empty:
        return []
    introduction = "The groups' means and their differences. They have no intervals, since the design allows none."
    if result.days["low"].notna().any():
        introduction = (
            "Above, the groups' means. Below, the difference from the controls, in the same unit, with each day's 95% "
            "interval as a band. Filled points mark the period in which it is significant."
        )
    table = PageTable("Each day's differences", "", table_rows(result, result.days), shown=5)
    return [introduction, *_first_few(course_charts(result), _MOST_COURSES), table]


def _onset_tables(result: Trial) -> Iterator[PageTable]:
    if result.tests.empty:
        return
    caption = (
        "The day is that by which the difference is significant. The estimate is the day on which it most likely "
        "began, with its 95% interval. The detectable difference is that found on a single day with 80% power."
    )
    yield PageTable("Onsets", caption, table_rows(result, answer.in_order(result, result.onsets)), shown=20)
    if result.spells["recovery"].notna().any():
        yield PageTable("Periods", "Each period in which a measure differed.", table_rows(result, result.spells), 10)
    caption = "The p-value allows for the number of days, primary measures and treatments."
    yield PageTable("Tests", caption, table_rows(result, result.tests), shown=10)


def _methods(result: Trial) -> Iterator[str]:
    setup = result.setup
    apart = f", and each {setup.within} was analysed apart" if setup.within else ""
    plants = counted(setup.plants, setup.plant_noun)
    if answer.has_several_days(result):
        days = counted(len(setup.days), "day")
        yield f"Measurements of {plants} on {days} were averaged per {setup.plant_noun} and day{apart}."
    else:
        yield f"Measurements of {plants} were averaged per {setup.plant_noun}{apart}."
    yield from (finding.message for finding in result.findings if finding.code in _OMISSIONS)
    if len(result.tests):
        yield from _comparison_methods(result)
    yield from ranking.methods(result)
    yield f"The analysis was made with turgor {VERSION}."


def _comparison_methods(result: Trial) -> Iterator[str]:
    onsets, units = result.onsets, joined([plural(unit) for unit in result.tests["unit"].unique()])
    each_day = " on each day" if answer.has_several_days(result) else ""
    yield (
        f"Each treatment was compared with {result.setup.control!r}{each_day}, by least squares on the means of the "
        f"experimental units, which were {units} ({joined(list(result.tests['formula'].unique()))}). Each group had "
        "its own variance, with Satterthwaite's degrees of freedom."
    )
    has_baseline = onsets.groupby("measure", sort=False)["baseline"].agg(["any", "all"])
    for names, where in (
        (has_baseline.index[has_baseline["all"]], ""),
        (has_baseline.index[has_baseline["any"] & ~has_baseline["all"]], ", in the groups that had one"),
    ):
        if len(names):
            measures = joined([spoken(name) for name in names], len(names))
            yield f"Each unit's baseline before the treatment was allowed for in {measures}{where}."
    if any(finding.code == "differed_before" for finding in result.findings):
        yield "Where the baselines differed (p < 0.05), the plain change from the baseline had to be significant too."
    yield _test_method(result)
    if len(result.tests) > 1:
        yield f"The 5% error rate was divided equally among the {len(result.tests)} comparisons (Bonferroni)."
    exploratory = onsets["measure"][onsets["exploratory"].astype(bool)].unique()
    if len(exploratory):
        names = joined([spoken(name) for name in exploratory], len(exploratory))
        yield f"The exploratory measures ({names}) were tested as a second family, only where the others had differed."
    if len(result.spells) and answer.has_several_days(result):
        yield (
            "The day on which a difference began is the posterior median of a change point with a flat prior, after "
            "which the daily differences rise linearly to a plateau. Recovery was the first day whose difference was "
            "not significant, and significantly less than its mean since the onset."
        )
    held_out = [name for name in result.setup.held_out if name in set(onsets["measure"])]
    for name in held_out:
        if name in _WHOLE:
            yield (
                f"{_WHOLE[name]} were scored by a ridge regression on the treatment, cross-validated in up to 10 folds "
                f"of {units}. Only higher scores in the treated {units} counted."
            )
    if held_out:
        names = joined([spoken(name) for name in held_out])
        yield f"As folds share plants, the variance of differences in {names} was taken {LEARNT_VARIANCE} times."


def _test_method(result: Trial) -> str:
    errors = "the larger of Welch's and Student's standard errors"
    correction = f"Westfall and Young's step-down method, from {ROTATIONS:,} rotations (Langsrud 2005)"
    if answer.has_several_days(result):
        return (
            "For onsets, each unit's values were scored on the windows of 1, 2, 4, 8... measuring days that end on "
            "each day, as a step and as a ramp, by generalised least squares with equal correlation between days. "
            "Windows were weighted by their length, and those that end on the last day also by half the number of "
            f"days. Their t-tests, with {errors}, were corrected over windows and measures by {correction}."
        )
    if result.onsets["measure"].nunique() > 1:
        return f"The t-tests, with {errors}, were corrected over measures by {correction}."
    return f"The t-test used {errors}, and was calibrated by {ROTATIONS:,} rotations (Langsrud 2005)."
