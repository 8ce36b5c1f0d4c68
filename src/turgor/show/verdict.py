"""An evaluation in plain words, for the terminal and for pages."""

from collections.abc import Iterator

from turgor.core.target import Target
from turgor.core.wording import capital, counted, decimals, plural
from turgor.design.columns import group_noun
from turgor.stats.evaluation import METRIC_NAMES, Evaluation

_CHANCE = {"mcc": "guessing", "kappa": "guessing", "r2": "always giving the average"}


def verdict(evaluation: Evaluation | None, target: Target) -> list[str]:
    """Sentences, the most important first."""
    if evaluation is None:
        return ["This model was not validated, so nothing is known about how it does on new plants."]
    return [*_skill(evaluation), *_scores(evaluation, target), _basis(evaluation)]


def _skill(evaluation: Evaluation) -> Iterator[str]:
    chance, noun = _CHANCE[evaluation.headline], group_noun(evaluation.group)
    if evaluation.same_plants:
        yield (
            "The rows that were scored may be of plants that the model was fitted on, "
            f"so these results don't show that it does better than {chance} on others. Don't act on them."
        )
    elif evaluation.plants_needed:
        yield (
            f"With {counted(evaluation.plants, noun)} like these, no result could show that the model does better "
            f"than {chance}. That takes at least {counted(evaluation.plants_needed, noun)}"
            + (", with the classes as even as can be" if evaluation.classes else "")
            + ". Don't act on it."
        )
    elif not evaluation.skill:
        yield f"These results don't show that the model does better than {chance}. Don't act on it."


def _scores(evaluation: Evaluation, target: Target) -> Iterator[str]:
    metrics, headline = evaluation.metrics, evaluation.headline
    if rare := evaluation.rare_class:
        score = evaluation.classes[rare]
        found = f"The rare class {rare!r} ({score.samples} of {evaluation.samples} samples) was found"
        yield f"{found} {score.metrics['sensitivity']:.0%} of the time."
    yield (
        f"{capital(METRIC_NAMES[headline])} is {metrics[headline]}, where 0 is {_CHANCE[headline]} and 1 is perfect. "
        "Brackets are 95% intervals."
    )
    if evaluation.skill and metrics[headline].low <= 0:
        yield "Chance hardly explains these predictions, but the data is too little to say how good they are."
    yield _expectation(evaluation, target)
    if (hardest := evaluation.hardest_class) and hardest != evaluation.rare_class:
        share = evaluation.classes[hardest].metrics["sensitivity"]
        if share.value < 0.5:
            yield f"The class {hardest!r} was found only {share:.0%} of the time."
    for name in evaluation.not_validated:
        yield f"The class {name!r} is not validated: it rests on one {group_noun(evaluation.group)}."


def _expectation(evaluation: Evaluation, target: Target) -> str:
    """Only rows of groups that the model never saw say what to expect. Of others, it is only what happened."""
    metrics = evaluation.metrics
    unseen = evaluation.group and not evaluation.same_plants
    where = f"On new {plural(group_noun(evaluation.group))}, expect" if unseen else "On these samples,"
    if target.is_value:
        error = format(metrics["rmse"], f".{decimals(metrics['rmse'].value)}f")
        return f"{where} {target.column} {'to be' if unseen else 'was'} off by about {error} (RMSE)."
    be = "to be" if unseen else "were"
    sentence = f"{where} {metrics['accuracy']:.0%} of predictions {be} right"
    if "within_one" in evaluation.telling_metrics:
        sentence += f", and {metrics['within_one'].value:.0%} {be} within one class"
    commonest = max(score.samples for score in evaluation.classes.values()) / evaluation.samples
    return f"{sentence}. Always naming the commonest class would get {commonest:.0%}."


def _basis(evaluation: Evaluation) -> str:
    if not evaluation.group:
        return "No column names the plants, so this score may flatter. Name that column with `group=`."
    groups = counted(evaluation.plants, group_noun(evaluation.group))
    return f"That is from {counted(evaluation.samples, 'sample')} of {groups} (column {evaluation.group!r})."
