"""Whether what was learnt on earlier days holds on later ones."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.trial import Trial
from turgor.core.finding import Finding

_EARLIER = 0.6
_FEWEST_ROWS = 6
_DROP = 0.2


def forward_in_time(trial: Trial) -> Iterator[Finding]:
    if not trial.days:
        return
    probe, days = trial.probe, trial.days.values[trial.probe.rows]
    y = probe.task.y

    def testable(cut: float) -> bool:
        return all(len(side) >= _FEWEST_ROWS and np.ptp(side) > 0 for side in (y[days < cut], y[days >= cut]))

    cuts = sorted(np.unique(days[np.isfinite(days)]), key=lambda cut: abs(np.mean(days < cut) - _EARLIER))
    if (cut := next(filter(testable, cuts), None)) is None:
        return
    # Plants are held out in both scores, and the same rows are scored: only the training days differ.
    scores = probe.held_out((train[days[train] < cut], test[days[test] >= cut]) for train, test in probe.splits)
    if not np.isfinite(scores).any():
        return
    forward, mixed = probe.score(scores), probe.score(np.where(np.isfinite(scores), probe.by_plant, np.nan))
    day = trial.days.spell(cut)
    message = (
        f"On new {trial.units} from {day} on, a quick probe model gets {trial.metric} {forward:.2f} when trained on "
        f"earlier days only, and {mixed:.2f} when trained on all days."
    )
    classes = trial.study.target.classes
    if new := [classes[code] for code in np.setdiff1d(y[days >= cut], y[days < cut]) if classes]:
        message += f" The earlier days have no {' or '.join(map(repr, new))}."
    drops = mixed - forward >= _DROP and mixed > 0
    remedy = (
        "Expect less than the model's score on days to come. Train on more days, and check it with `turgor evaluate`."
        if drops
        else "Another season can still differ: check the model on it with `turgor evaluate`."
    )
    evidence = {"metric": trial.metric, "from": day, "forward": round(forward, 3), "all_days": round(mixed, 3)}
    yield Finding("forward_in_time", "warning" if drops else "note", message, remedy, evidence)
