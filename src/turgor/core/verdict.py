"""An evaluation in plain words, for the terminal and for pages."""

from turgor.core.evaluation import METRIC_NAMES, Evaluation
from turgor.core.target import Target
from turgor.core.wording import capital

_SCALE = {"mcc": "guessing", "kappa": "guessing", "r2": "always giving the average"}


def verdict(evaluation: Evaluation | None, target: Target) -> list[str]:
    """Sentences, the most important first."""
    if evaluation is None:
        return ["This model was not validated, so nothing is known about how it does on new plants."]
    metrics, headline = evaluation.metrics, evaluation.headline
    sentences = []
    if not evaluation.skill:
        sentences.append(
            f"These results don't show that the model does better than {_SCALE[headline]}. Don't act on it."
        )
    if rare := evaluation.rare_class:
        score = evaluation.classes[rare]
        found = f"The rare class {rare!r} ({score.samples} of {evaluation.samples} samples) was found"
        sentences.append(f"{found} {score.metrics['sensitivity']:.0%} of the time.")
    name = capital(METRIC_NAMES[headline])
    sentences.append(
        f"{name} is {metrics[headline]}, where 0 is {_SCALE[headline]} and 1 is perfect. Brackets are 95% intervals."
    )
    where = "On new plants" if evaluation.group else "On new samples"
    if target.is_value:
        sentences.append(f"{where}, expect {target.column} to be off by about {metrics['rmse']:.3g} (RMSE).")
    else:
        sentence = f"{where}, expect {metrics['accuracy']:.0%} of predictions to be right"
        if "within_one" in metrics and target.width > 2:
            sentence += f", and {metrics['within_one'].value:.0%} to be within one class"
        commonest = max(score.samples for score in evaluation.classes.values()) / evaluation.samples
        sentences.append(f"{sentence}. Always naming the commonest class would get {commonest:.0%}.")
    if (hardest := evaluation.hardest_class) and hardest != evaluation.rare_class:
        share = evaluation.classes[hardest].metrics["sensitivity"]
        sentences += [f"The class {hardest!r} was found only {share:.0%} of the time."] * (share.value < 0.5)
    sentences += [f"The class {name!r} is not validated: it rests on one plant." for name in evaluation.not_validated]
    if evaluation.group:
        sentences.append(
            f"That is from {evaluation.samples} samples of {evaluation.plants} plants (column {evaluation.group!r})."
        )
    else:
        sentences.append("No column names the plants, so this score may flatter. Name that column with `group=`.")
    return sentences
