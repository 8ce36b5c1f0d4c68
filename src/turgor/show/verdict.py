"""Every sentence about a model's score: for the terminal, reports, notebooks and the web page."""

from collections.abc import Iterator
from typing import Literal

from turgor.core.calibration import COVERAGE
from turgor.core.target import Target
from turgor.core.wording import capital, counted, decimals, plural
from turgor.design.columns import group_noun
from turgor.stats.evaluation import METRIC_NAMES, Evaluation

Outcome = Literal["no_group", "same_plants", "too_few_plants", "no_skill", "skill"]


def outcome_of(evaluation: Evaluation) -> Outcome:
    """Whether the evaluation shows skill on new plants, or else why it doesn't."""
    if evaluation.same_plants:
        return "no_group" if _plants_are_unknown(evaluation) else "same_plants"
    if evaluation.plants_needed:
        return "too_few_plants"
    return "skill" if evaluation.skill else "no_skill"


def in_brief(evaluation: Evaluation | None, target: Target, subject: str = "The model") -> str:
    """The one sentence that heads a report, or a model's description on the web page."""
    if evaluation is None:
        return f"{subject} was not tested."
    groups = plural(group_noun(evaluation.group))
    tested = f"its training {groups} on later dates" if evaluation.later_dates else f"{groups} that it had not seen"
    match outcome_of(evaluation):
        case "no_group":
            return "No column names the plants, so this score may say nothing about new plants."
        case "same_plants":
            return "This score may say nothing about new plants."
        case "too_few_plants":
            return f"There are too few {groups} for a test: that takes at least {evaluation.plants_needed}."
        case "no_skill":
            return f"{subject} was not significantly better than chance on {tested}."
        case "skill":
            return f"{subject} {_achievement(evaluation, target)} {tested}."


def verdict(evaluation: Evaluation | None, target: Target) -> list[str]:
    """The whole verdict, the most important sentence first."""
    if evaluation is None:
        return ["This model was not validated, so nothing is known about how it does on new plants."]
    return [*caution(evaluation), *performance(evaluation, target), basis(evaluation)]


def caution(evaluation: Evaluation, subject: str = "the model") -> list[str]:
    """Why not to act on the model. Empty where it has shown skill."""
    baseline = _baseline(evaluation)
    noun = group_noun(evaluation.group)
    match outcome_of(evaluation):
        case "no_group":
            return [
                f"With no column of plants, these results may only show that {subject} recognises plants that were "
                "measured more than once. Don't act on them."
            ]
        case "same_plants":
            return [
                f"The rows that were scored may be of plants that {subject} was fitted on, "
                f"so these results don't show that it does better than {baseline} on others. Don't act on them."
            ]
        case "too_few_plants":
            needed = counted(evaluation.plants_needed or 0, noun)
            if evaluation.classes:
                needed += ", with the classes as even as can be"
            return [
                f"With {counted(evaluation.plants, noun)} like these, no result could show that {subject} does better "
                f"than {baseline}. That takes at least {needed}. Don't act on it."
            ]
        case "no_skill":
            if evaluation.later_dates and evaluation.score.value > 0:
                baseline = "going by the date"
            return [f"These results don't show that {subject} does better than {baseline}. Don't act on it."]
        case "skill":
            return []


def performance(evaluation: Evaluation, target: Target) -> Iterator[str]:
    """The scores, with those of any class that they would hide."""
    rare, hardest = evaluation.rare_class, evaluation.hardest_class
    if rare:
        score = evaluation.classes[rare]
        yield (
            f"The rare class {rare!r} ({score.samples} of {evaluation.samples} samples) was found "
            f"{score.metrics['sensitivity']:.0%} of the time."
        )
    yield (
        f"{capital(METRIC_NAMES[evaluation.headline])} is {evaluation.score}, where 0 is {_baseline(evaluation)} "
        "and 1 is perfect. Brackets are 95% intervals."
    )
    if evaluation.within_dates is not None:
        yield f"Comparing only plants of the same date, it is {evaluation.within_dates:.2f}."
    if evaluation.skill and evaluation.score.low <= 0:
        yield "The predictions are better than chance, but there is too little data to say by how much."
    yield _expectation(evaluation, target)
    if hardest and hardest != rare:
        sensitivity = evaluation.classes[hardest].metrics["sensitivity"]
        if sensitivity.value < 0.5:
            yield f"The class {hardest!r} was found only {sensitivity:.0%} of the time."
    for name in evaluation.not_validated:
        yield f"The class {name!r} is not validated: it rests on one {group_noun(evaluation.group)}."


def certainty(evaluation: Evaluation) -> list[str]:
    """The interval and the permutation test. Empty where they may be of training plants, and so mean nothing."""
    if evaluation.same_plants:
        return []
    noun = group_noun(evaluation.group)
    opening = (
        f"With this number of {plural(noun)}" if evaluation.later_dates else f"With other {plural(noun)} like these"
    )
    sentences = [
        f"{opening}, {METRIC_NAMES[evaluation.headline]} could be anywhere from "
        f"{evaluation.score.low:.2f} to {evaluation.score.high:.2f}."
    ]
    if evaluation.p_value is not None:
        p = "p < 0.001" if evaluation.p_value < 0.001 else f"p = {evaluation.p_value:.3f}"
        sentences.append(f"In a permutation test by {noun}, {p}.")
    return sentences


def basis(evaluation: Evaluation) -> str:
    """What the score was measured on."""
    samples = counted(evaluation.samples, "sample")
    if evaluation.group:
        groups = counted(evaluation.plants, group_noun(evaluation.group))
        source = f"That is from {samples} of {groups} (column {evaluation.group!r})"
        if evaluation.later_dates:
            return f"{source}, with training plants measured on later dates. It says nothing about new plants."
        return f"{source}."
    if evaluation.independent_rows:
        return f"That is from {samples}, each said to be of another plant."
    return f"That is from {samples} of plants that are not named, so this score may be too high."


def coverage(evaluation: Evaluation) -> str:
    """How often the plausible classes, or the plausible range, held the truth."""
    if evaluation.classes:
        plausible = f"The classes called plausible ({evaluation.plausible_size:.1f} on average)"
    else:
        plausible = f"The plausible range (on average {evaluation.plausible_size:{error_format(evaluation)}} wide)"
    return f"{plausible} held the truth {evaluation.coverage:.0%} of the time; the aim is {COVERAGE:.0%}."


def error_format(evaluation: Evaluation) -> str:
    """For metrics other than the headline. Errors in the target's unit get the decimals that give RMSE three digits."""
    return ".2f" if evaluation.classes else f".{decimals(evaluation.metrics['rmse'].value)}f"


def _plants_are_unknown(evaluation: Evaluation) -> bool:
    return evaluation.group is None and not evaluation.independent_rows


def _baseline(evaluation: Evaluation) -> str:
    """What a headline metric of 0 stands for."""
    return "always giving the average" if evaluation.headline == "r2" else "guessing"


def _achievement(evaluation: Evaluation, target: Target) -> str:
    """To stand between a subject and the plants that it was tested on."""
    metrics = evaluation.metrics
    if target.is_value:
        error = f"{metrics['rmse'].value:.2g}"
        return f"explains {metrics['r2'].value:.0%} of the variation, and is typically off by {error}, in"
    right = f"is right {metrics['accuracy'].value:.0%} of the time"
    if target.is_graded:
        return f"{right}, and within one class {metrics['within_one'].value:.0%} of the time, on"
    if evaluation.rare_class:  # accuracy would hide it
        sensitivity = evaluation.classes[evaluation.rare_class].metrics["sensitivity"].value
        return f"finds {sensitivity:.0%} of the rare class {evaluation.rare_class!r} in"
    return f"{right} on"


def _expectation(evaluation: Evaluation, target: Target) -> str:
    """Only rows of plants that the model never saw say what to expect. Of others, it is only what happened."""
    metrics = evaluation.metrics
    if evaluation.later_dates:
        opening, was, were = "On these later dates,", "was", "were"
    elif evaluation.same_plants or _plants_are_unknown(evaluation):
        opening, was, were = "On these samples,", "was", "were"
    else:
        groups = plural(group_noun(evaluation.group)) if evaluation.group else "plants"
        opening, was, were = f"On new {groups}, expect", "to be", "to be"
    if target.is_value:
        return f"{opening} {target.column} {was} off by about {metrics['rmse']:{error_format(evaluation)}} (RMSE)."
    sentence = f"{opening} {metrics['accuracy']:.0%} of predictions {were} right"
    if "within_one" in evaluation.telling_metrics:
        sentence += f", and {metrics['within_one'].value:.0%} {were} within one class"
    commonest = max(score.samples for score in evaluation.classes.values()) / evaluation.samples
    return f"{sentence}. Always predicting the commonest class would get {commonest:.0%}."
