"""Could something other than stress have given the label away?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from turgor.audit.circumstances import Circumstance
from turgor.audit.evidence import some
from turgor.audit.probe import AuditedStudy, decide, responses
from turgor.core.finding import Finding
from turgor.core.target import as_classes
from turgor.core.task import Task
from turgor.core.wording import capital
from turgor.stats.intervals import intervals
from turgor.stats.metrics import headline, plant_sums
from turgor.stats.splits import Split, folds, merge_groups
from turgor.stats.summary import MIN_PLANTS

DECISIVE = 0.8
NOTABLE = 0.3
_SLACK = 0.2
_MOST_BINS = 12
_ROWS_A_BIN = 5
_REMEDY = (
    "Measure stressed and unstressed plants side by side: on the same days, in the same trays, by the same person. "
    "To test on trays or days that the model hasn't seen, give that column as `group=`."
)


@dataclass(frozen=True, eq=False)
class Shortcut:
    """How well one or two circumstances predict the label of plants that were held out."""

    parts: tuple[Circumstance, ...]
    score: float
    real: bool
    """Notable, and beyond chance."""

    @property
    def name(self) -> str:
        return " and ".join(part.name for part in self.parts)

    def evidence(self) -> dict:
        return {"what": self.name, "columns": [part.column for part in self.parts if part.column], "score": self.score}


def confounding(audited: AuditedStudy) -> Iterator[Finding]:
    if audited.study.plant_count < 2:
        return
    rows = np.flatnonzero(audited.study.named)
    labels = Task(rows, audited.study.y[rows], audited.study.plants[rows], audited.study.target)
    splits = list(folds(labels.y, labels.plants, audited.seed))

    def ranked(candidates: list[tuple[Circumstance, ...]]) -> list[Shortcut]:
        return sorted((_shortcut(parts, labels, rows, splits) for parts in candidates), key=lambda each: -each.score)

    # The plant column names the held-out plants, so it can't predict them.
    group = audited.study.group
    singles = ranked([(each,) for each in audited.circumstances if each.column != group or not each.column])
    tests = {each: test for each in singles if each.real and (test := _held_out_whole(audited, each.parts[0]))}
    yield from (_replicated(audited, each, *test) for each, test in tests.items())
    singles = [each for each in singles if each not in tests]
    known = [each for each in singles if each.parts[0].role != "unknown"]
    nuisances = [each for each in known if each.parts[0].role != "order"]
    if nuisances and nuisances[0].score < DECISIVE:
        days = [each.parts[0] for each in nuisances if each.parts[0].role == "day"][:1]
        pairs = ranked([(each.parts[0], day) for each in nuisances for day in days if each.parts[0].role != "day"])
        nuisances = [pair for pair in pairs[:1] if pair.score >= DECISIVE] + nuisances

    model, beside = _model_score(audited)
    evidence = {"metric": audited.metric, "model": model, "scores": [each.evidence() for each in known]}
    if real := [each for each in nuisances if each.real]:
        yield _confounded(audited, real, model, beside, evidence | {"scores": [each.evidence() for each in nuisances]})
    elif len(known) > 1:
        scores = some([f"{each.name} {each.score:.2f}" for each in known])
        message = f"How well the circumstances alone predict the label ({audited.metric}): {scores}.{beside}"
        yield Finding("circumstances", "note", message, "Only what was recorded in a column can be checked.", evidence)
    for each in singles:
        if each.real and each.parts[0].role == "order" and each.score >= DECISIVE - 0.2:
            message = f"File order alone predicts the label, with {audited.metric} {each.score:.2f}.{beside}"
            remedy = (
                "That is harmless if the rows were sorted afterwards. If they were measured in this order, a warming "
                "lamp or changing light looks like stress: alternate between treatments."
            )
            yield Finding("file_order", "warning", message, remedy, each.evidence() | {"model": model})
    if proxies := [
        each for each in singles if each.real and each.parts[0].role == "unknown" and each.score >= DECISIVE
    ]:
        message = f"The label can be told from {some([each.name for each in proxies])} alone."
        remedy = (
            "That is as it should be for the treatment, or another measure of stress. If it is a variety, a place or "
            "a person, the model may have learnt that instead: cross it with the treatment."
        )
        yield Finding("label_proxy", "warning", message, remedy, {"scores": [each.evidence() for each in proxies]})


def _held_out_whole(audited: AuditedStudy, place: Circumstance) -> tuple[bool, float] | None:
    """Whether the probe's score survives on trays, say, that it hasn't seen, and that score.

    None where that can't be tried: each plant must stay in one of them, and each label be found in several.
    """
    if place.role not in ("place", "unknown") or not audited.can_probe:
        return None
    probe = audited.probe
    names, places = np.unique(place.values[probe.rows], return_inverse=True)
    classes, plants = as_classes(probe.task.y), probe.task.plants
    replicates = min(len(np.unique(places[classes == code])) for code in np.unique(classes))
    # Too few trays are a fault in themselves. A column of unknown meaning has only this test to show it up.
    fewest = MIN_PLANTS if place.role == "place" else 2
    if replicates < fewest or not len(names) == merge_groups(places, plants).max() + 1 < len(np.unique(plants)):
        return None
    before, after = probe.score(probe.by_plant), probe.score_by(places)
    # A probe that finds nothing either way clears nothing.
    return (after >= before - max(_SLACK, before / 3), after) if before >= NOTABLE else None


def _replicated(audited: AuditedStudy, shortcut: Shortcut, survives: bool, score: float) -> Finding:
    name = shortcut.name
    figures = (
        f"It alone predicts the label, with {audited.metric} {shortcut.score:.2f}, and a quick probe model gets "
        f"{score:.2f} where each {name} is held out whole."
    )
    remedy = f"For a score that can't rest on it, give `group={shortcut.parts[0].column!r}`."
    evidence = {"metric": audited.metric, "scores": [shortcut.evidence()], "held_out_whole": round(score, 3)}
    if survives:
        message = f"The label goes with {name}, but is found in an unseen one too. {figures}"
        return Finding("confounding", "note", message, remedy, evidence)
    if shortcut.score < DECISIVE and score >= _SLACK:
        return Finding("confounding", "warning", f"Part of the score may come from {name}. {figures}", remedy, evidence)
    message = f"The score may come from recognising {name}, and not stress. {figures}"
    return Finding("confounding", "serious", message, remedy, evidence)


def _confounded(
    audited: AuditedStudy, real: list[Shortcut], model: float | None, beside: str, evidence: dict
) -> Finding:
    best, *others = real
    verb = "together predict" if len(best.parts) > 1 else "alone predicts"
    message = f"{best.name} {verb} the label, with {audited.metric} {best.score:.2f}"
    if others:
        scores = some([f"{each.name} {each.score:.2f}" for each in others])
        message += f" ({'alone' if len(best.parts) > 1 else 'also'}: {scores})"
    message += f".{beside}"
    if best.score >= DECISIVE:
        verdict = f"This design can't tell stress from {best.name}, so its score is no evidence of detecting stress."
    elif audited.validation and best.score >= audited.validation.metrics[audited.validation.headline].value:
        verdict = f"The model does no better than {best.name}, so it may have learnt that and not stress."
    else:
        return Finding("confounding", "warning", f"Part of a score may not be stress: {message}", _REMEDY, evidence)
    return Finding("confounding", "serious", f"{verdict} {capital(message)}", _REMEDY, evidence)


def _model_score(audited: AuditedStudy) -> tuple[float | None, str]:
    if audited.validation:
        score = audited.validation.metrics[audited.validation.headline].value
        return round(score, 3), f" The model gets {score:.2f}."
    if audited.can_probe:
        score = audited.probe.score(audited.probe.by_plant)
        return round(score, 3), f" A quick probe model gets {score:.2f} from the {audited.study.samples.kind}."
    return None, ""


def _shortcut(parts: tuple[Circumstance, ...], labels: Task, rows: np.ndarray, splits: list[Split]) -> Shortcut:
    """Each held-out row gets the average label of the training rows that share its circumstances."""
    cells = np.unique([_levels(part, rows) for part in parts], axis=1, return_inverse=True)[1].ravel()
    truth = responses(labels)
    scores = np.empty_like(truth)
    for train, test in splits:
        weights = labels[train].weights()
        sums = np.column_stack(
            [np.bincount(cells[train], weights * column, cells.max() + 1) for column in truth[train].T]
        )
        counts = np.bincount(cells[train], weights, cells.max() + 1)[:, None]
        # A trace of the overall average settles circumstances that no training row has.
        scores[test] = ((sums + 1e-3 * sums.sum(axis=0) / counts.sum()) / (counts + 1e-3))[cells[test]].round(9)
    predicted, target = decide(scores, labels.target), labels.target
    score = headline(labels.y, predicted, target)
    # R2 is a correlation squared.
    if not (NOTABLE**2 if target.is_value else NOTABLE) <= score < DECISIVE:
        return Shortcut(parts, round(score, 3), score >= DECISIVE)
    # Plants are pooled into at most 200 lots, which bounds the time and leaves the interval much the same.
    sums = plant_sums(labels.y, predicted, labels.plants % 200, target)
    interval = intervals(sums, target)[target.headline]
    return Shortcut(parts, round(score, 3), interval.low > 0)


def _levels(circumstance: Circumstance, rows: np.ndarray) -> np.ndarray:
    values = circumstance.values[rows]
    given, most = values[np.isfinite(values)], max(2, len(rows) // _ROWS_A_BIN)
    bins = most if circumstance.role == "day" else min(most, _MOST_BINS)
    if circumstance.ordered and len(np.unique(given)) > bins:
        edges = np.quantile(given, np.linspace(0, 1, bins + 1)[1:-1])
        values = np.where(np.isfinite(values), np.searchsorted(edges, values), np.nan)
    return np.unique(values, return_inverse=True)[1]
