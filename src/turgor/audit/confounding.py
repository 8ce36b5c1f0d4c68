"""Could something other than stress have given the label away?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from turgor.audit.circumstances import Circumstance
from turgor.audit.evidence import first_few
from turgor.audit.probe import AuditedStudy, as_predictions, responses
from turgor.core.finding import Finding, Severity
from turgor.core.target import as_classes
from turgor.core.task import Task
from turgor.core.wording import capital, counted
from turgor.stats.intervals import intervals
from turgor.stats.metrics import headline, plant_sums
from turgor.stats.splits import folds, merge_groups
from turgor.stats.summary import MIN_PLANTS

# Scores, as MCC, kappa or R2.
DECISIVE = 0.8
NOTABLE = 0.3
_NOTABLE_FOR_ORDER = 0.6
_SMALL = 0.2

_MOST_BINS = 12
_ROWS_PER_BIN = 5
_MOST_JACKKNIFE_GROUPS = 200
_REMEDY = (
    "Measure stressed and unstressed plants side by side: on the same days, in the same trays, by the same person. "
    "If some days have only one class, as the first days of a dry-down do, leave them out with `where=`. "
    "To test on trays or days that the model hasn't seen, give that column as `group=`."
)


@dataclass(frozen=True, eq=False)
class Confounder:
    """One or two circumstances, and how well they alone predict the labels of held-out plants."""

    parts: tuple[Circumstance, ...]
    score: float
    significant: bool
    """The score is notable, and its interval is above 0."""

    @property
    def name(self) -> str:
        return " and ".join(part.name for part in self.parts)

    @property
    def kind(self) -> str:
        return self.parts[0].kind

    def evidence(self) -> dict:
        return {"what": self.name, "columns": [part.column for part in self.parts if part.column], "score": self.score}


class _LabelsByCircumstance:
    """Cross-validates the guess that a row has the average label of the training rows that share its circumstances."""

    def __init__(self, audited: AuditedStudy) -> None:
        study = audited.study
        self.rows = np.flatnonzero(study.named)
        self.labels = Task(self.rows, study.y[self.rows], study.plants[self.rows], study.target)
        self.splits = list(folds(self.labels.y, self.labels.plants, audited.seed))

    def ranked(self, candidates: list[tuple[Circumstance, ...]]) -> list[Confounder]:
        """The best predictor of the label first."""
        return sorted((self._scored(parts) for parts in candidates), key=lambda each: -each.score)

    def _scored(self, parts: tuple[Circumstance, ...]) -> Confounder:
        labels, target = self.labels, self.labels.target
        predicted = self._held_out_predictions(parts)
        score = headline(labels.y, predicted, target)
        notable = NOTABLE**2 if target.is_value else NOTABLE  # R2 is a correlation squared
        if notable <= score < DECISIVE:
            # Pooling many plants bounds the time, and leaves the interval much the same.
            sums = plant_sums(labels.y, predicted, labels.plants % _MOST_JACKKNIFE_GROUPS, target)
            significant = intervals(sums, target)[target.headline].low > 0
        else:
            significant = score >= DECISIVE
        return Confounder(parts, round(score, 3), significant)

    def _held_out_predictions(self, parts: tuple[Circumstance, ...]) -> np.ndarray:
        levels = [_levels(part, self.rows) for part in parts]
        cell_of = np.unique(levels, axis=1, return_inverse=True)[1].ravel()
        cells = cell_of.max() + 1
        truth = responses(self.labels)
        scores = np.empty_like(truth)
        for train, test in self.splits:
            weights = self.labels[train].weights()
            sums = np.column_stack([np.bincount(cell_of[train], weights * column, cells) for column in truth[train].T])
            counts = np.bincount(cell_of[train], weights, cells)[:, None]
            # A trace of the overall mean settles circumstances that no training row has.
            means = (sums + 1e-3 * sums.sum(axis=0) / counts.sum()) / (counts + 1e-3)
            scores[test] = means[cell_of[test]].round(9)
        return as_predictions(scores, self.labels.target)


def confounding(audited: AuditedStudy) -> Iterator[Finding]:
    if audited.study.plant_count < 2:
        return
    # The column that is held out can't predict the labels of its held-out levels.
    candidates = [each for each in audited.circumstances if not each.column or each.column != audited.study.group]
    guess = _LabelsByCircumstance(audited)
    untested = []
    for confounder in guess.ranked([(each,) for each in candidates]):
        finding = _tested_on_unseen_levels(audited, confounder)
        if finding:
            yield finding
        else:
            untested.append(confounder)
    yield from _recorded_circumstances(audited, untested, guess)
    yield from _order(audited, untested)
    yield from _label_proxies(untested)


def _tested_on_unseen_levels(audited: AuditedStudy, confounder: Confounder) -> Finding | None:
    """Watering whole trays is sound if the probe's score holds on unseen trays. None if that can't be tested."""
    scores = _scores_by_plant_and_level(audited, confounder)
    if scores is None:
        return None
    by_plant, by_level = scores
    name = confounder.name
    severity: Severity
    if by_level >= by_plant - max(_SMALL, by_plant / 3):
        severity = "note"
        verdict = f"The label goes with {name}, but is found in an unseen one too."
    elif confounder.score < DECISIVE and by_level >= _SMALL:
        severity = "warning"
        verdict = f"Part of the score may come from {name}."
    else:
        # A column that may mean anything, even the outcome, must not change a decision.
        severity = "warning" if confounder.kind == "unknown" else "serious"
        verdict = f"The score may come from recognising {name}, and not stress."
    message = (
        f"{verdict} It alone predicts the label, with {audited.metric} {confounder.score:.2f}, and a simple linear "
        f"model gets {by_level:.2f} where each {name} is held out whole."
    )
    remedy = f"For a score that can't rest on it, give `group={confounder.parts[0].column!r}`."
    evidence = {"metric": audited.metric, "scores": [confounder.evidence()], "held_out_whole": round(by_level, 3)}
    return Finding("confounding", severity, message, remedy, evidence)


def _scores_by_plant_and_level(audited: AuditedStudy, confounder: Confounder) -> tuple[float, float] | None:
    """The probe's scores with plants held out, and with whole trays or the like. None where that tests nothing."""
    if not (confounder.significant and confounder.kind in ("place", "factor", "unknown") and audited.can_probe):
        return None
    probe = audited.probe
    classes, plants = as_classes(probe.task.y), probe.task.plants
    levels, level_of = np.unique(confounder.parts[0].values[probe.rows], return_inverse=True)
    levels_per_class = min(len(np.unique(level_of[classes == code])) for code in np.unique(classes))
    # Too few trays are a fault in themselves. Any other column has only this test to show it up.
    replicated = levels_per_class >= (MIN_PLANTS if confounder.kind == "place" else 2)
    each_plant_in_one = merge_groups(level_of, plants).max() + 1 == len(levels)
    if not (replicated and each_plant_in_one and len(levels) < len(np.unique(plants))):
        return None
    by_plant = probe.score(probe.by_plant)
    # A probe that finds nothing either way clears nothing.
    return (by_plant, probe.score_by(level_of)) if by_plant >= NOTABLE else None


def _recorded_circumstances(
    audited: AuditedStudy, confounders: list[Confounder], guess: _LabelsByCircumstance
) -> Iterator[Finding]:
    """A finding on the days, places and conditions, or else a note with their scores."""
    known = [each for each in confounders if each.kind not in ("factor", "unknown")]
    nuisances = [each for each in known if each.kind != "order"]
    days = [each.parts[0] for each in nuisances if each.kind == "day"]
    if days and nuisances[0].score < DECISIVE:
        pairs = guess.ranked([(each.parts[0], days[0]) for each in nuisances if each.kind != "day"])
        if pairs and pairs[0].score >= DECISIVE:
            nuisances.insert(0, pairs[0])

    model_score, for_comparison = _model_score(audited)
    evidence: dict = {"metric": audited.metric, "model": model_score}
    significant = [each for each in nuisances if each.significant]
    if significant:
        severity, message = _verdict_on(significant, audited)
        evidence["scores"] = [each.evidence() for each in nuisances]
        yield Finding("confounding", severity, message + for_comparison, _REMEDY, evidence)
    elif len(known) > 1:
        message = f"How well the circumstances alone predict the label ({audited.metric}): {_with_scores(known)}."
        evidence["scores"] = [each.evidence() for each in known]
        remedy = "Only what was recorded in a column can be checked."
        yield Finding("circumstances", "note", message + for_comparison, remedy, evidence)


def _verdict_on(confounders: list[Confounder], audited: AuditedStudy) -> tuple[Severity, str]:
    best, *others = confounders
    is_pair = len(best.parts) > 1
    verb = "together predict" if is_pair else "alone predicts"
    figures = f"{best.name} {verb} the label, with {audited.metric} {best.score:.2f}"
    if others:
        figures += f" ({'alone' if is_pair else 'also'}: {_with_scores(others)})"

    if best.score >= DECISIVE:
        verdict = f"This design can't tell stress from {best.name}, so its score is no evidence of detecting stress."
    elif _does_no_better(audited, best):
        verdict = f"The model does no better than {best.name}, so it may have learnt that and not stress."
    else:
        return "warning", f"Part of a score may not be stress: {figures}."
    return "serious", f"{verdict} {capital(figures)}."


def _does_no_better(audited: AuditedStudy, confounder: Confounder) -> bool:
    if audited.validation is None:
        return False
    # On later dates, skill must show within dates, which settles what the date could explain.
    if audited.validation.later_dates and confounder.kind == "day":
        return False
    return confounder.score >= audited.score_without_wild


def _order(audited: AuditedStudy, confounders: list[Confounder]) -> Iterator[Finding]:
    """One finding at most. A clock tells the order of measuring, where the order of the rows only suggests it."""
    orders = [each for each in confounders if each.kind == "order" and each.significant]
    orders = [each for each in orders if each.score >= _NOTABLE_FOR_ORDER]
    if not orders:
        return
    by_clock = [each for each in orders if each.parts[0].column]
    order = (by_clock or orders)[0]
    model_score, for_comparison = _model_score(audited)
    message = (
        f"{capital(order.name)} alone predicts the label, with {audited.metric} {order.score:.2f}.{for_comparison}"
    )
    advice = "warming lamp or changing light looks like stress: alternate between treatments."
    if by_clock:
        code, remedy = "measuring_order", f"Within an hour that is seldom harmful, but a {advice}"
    else:
        code = "file_order"
        remedy = f"That is harmless if the rows were sorted afterwards. If they were measured in this order, a {advice}"
    yield Finding(code, "warning", message, remedy, order.evidence() | {"model": model_score})


def _label_proxies(confounders: list[Confounder]) -> Iterator[Finding]:
    proxies = [each for each in confounders if each.kind in ("factor", "unknown") and each.score >= DECISIVE]
    if proxies:
        message = f"The label can be told from {first_few([each.name for each in proxies])} alone."
        remedy = (
            "That is as it should be for the treatment, or another measure of stress. If it is a variety, a place, "
            "a time or a person, the model may have learnt that instead: cross it with the treatment. "
            "If it names the plants, give it as `group=`."
        )
        yield Finding("label_proxy", "warning", message, remedy, {"scores": [each.evidence() for each in proxies]})


def _with_scores(confounders: list[Confounder]) -> str:
    return first_few([f"{each.name} {each.score:.2f}" for each in confounders])


def _model_score(audited: AuditedStudy) -> tuple[float | None, str]:
    """The score that the inputs give, and a sentence that says so, to follow another."""
    if audited.validation:
        score = audited.score_without_wild
        without = f" without {counted(len(audited.wild), 'wild input')}" if len(audited.wild) else ""
        return round(score, 3), f" The model gets {score:.2f}{without}."
    if audited.can_probe:
        score = audited.probe.score(audited.probe.by_plant)
        return round(score, 3), f" A simple linear model gets {score:.2f} from the {audited.study.samples.kind}."
    return None, ""


def _levels(circumstance: Circumstance, rows: np.ndarray) -> np.ndarray:
    """A code for each row's value. Amounts with many values are cut into bins with equal numbers of rows."""
    values = circumstance.values[rows]
    given = values[np.isfinite(values)]
    bins = max(2, len(rows) // _ROWS_PER_BIN)
    if circumstance.kind != "day":
        bins = min(bins, _MOST_BINS)
    if circumstance.ordered and len(np.unique(given)) > bins:
        edges = np.quantile(given, np.linspace(0, 1, bins + 1)[1:-1])
        values = np.where(np.isfinite(values), np.searchsorted(edges, values), np.nan)
    return np.unique(values, return_inverse=True)[1]
