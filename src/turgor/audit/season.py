"""What the time of measuring does to a score."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.probe import AuditedStudy
from turgor.core.finding import Finding
from turgor.core.wording import plural

_MOST, _FEW = 0.9, 0.25
_FEWEST_OF_A_CLASS = 10
_EARLIER = 0.6
_FEWEST_A_SIDE = 6
_DROP = 0.2


def class_in_season(audited: AuditedStudy) -> Iterator[Finding]:
    if not (days := audited.days):
        return
    dated = np.isfinite(days.values)
    for code, name in enumerate(audited.study.target.classes):
        own, others = (days.values[dated & flags] for flags in (audited.study.y == code, audited.study.y != code))
        if min(len(own), len(others)) < _FEWEST_OF_A_CLASS:
            continue
        for sign, side in ((1, "later"), (-1, "earlier")):
            cut = np.sort(sign * own)[int((1 - _MOST) * len(own))]
            inside, share = int(np.sum(sign * own >= cut)), float(np.mean(sign * others >= cut))
            if share <= _FEW:
                day = days.spell(sign * cut)
                message = (
                    f"{inside} of the {len(own)} samples of the class {name!r} date from {day} or {side}, against "
                    f"{share:.0%} of the others. The class may show ageing or the season as well as stress."
                )
                evidence = {"class": name, "rows": inside, "samples": len(own), "day": day, "others": round(share, 3)}
                remedy = "Measure well-watered plants on those days too, and this class at other ages."
                yield Finding("class_in_season", "warning", message, remedy, evidence)
                break


def forward_in_time(audited: AuditedStudy) -> Iterator[Finding]:
    if not audited.days:
        return
    probe, days = audited.probe, audited.days.values[audited.probe.rows]
    y = probe.task.y

    def testable(cut: float) -> bool:
        return all(len(side) >= _FEWEST_A_SIDE and np.ptp(side) > 0 for side in (y[days < cut], y[days >= cut]))

    cuts = sorted(np.unique(days[np.isfinite(days)]), key=lambda cut: abs(np.mean(days < cut) - _EARLIER))
    if (cut := next(filter(testable, cuts), None)) is None:
        return
    # Plants are held out in both scores, and the same rows are scored: only the training days differ.
    scores = probe.held_out((train[days[train] < cut], test[days[test] >= cut]) for train, test in probe.splits)
    if not np.isfinite(scores).any():
        return
    forward, mixed = probe.score(scores), probe.score(np.where(np.isfinite(scores), probe.by_plant, np.nan))
    day = audited.days.spell(cut)
    message = (
        f"On new {plural(audited.noun)} from {day} on, a quick probe model gets {audited.metric} {forward:.2f} "
        f"when trained on earlier days only, and {mixed:.2f} when trained on all days."
    )
    classes = audited.study.target.classes
    if new := [classes[code] for code in np.setdiff1d(y[days >= cut], y[days < cut]) if classes]:
        message += f" The earlier days have no {' or '.join(map(repr, new))}."
    drops = mixed - forward >= _DROP and mixed > 0
    remedy = (
        "Expect less than the model's score on days to come. Train on more days, and check it with `turgor evaluate`."
        if drops
        else "Another season can still differ: check the model on it with `turgor evaluate`."
    )
    evidence = {"metric": audited.metric, "from": day, "forward": round(forward, 3), "all_days": round(mixed, 3)}
    yield Finding("forward_in_time", "warning" if drops else "note", message, remedy, evidence)
