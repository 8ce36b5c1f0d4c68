"""What the time of measuring does to a score."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.probe import AuditedStudy
from turgor.core.finding import Finding
from turgor.core.wording import plural

_MOST_OF_THE_CLASS, _FEW_OF_THE_OTHERS = 0.9, 0.25
_FEWEST_OF_A_CLASS = 10
_TRAINING_SHARE = 0.6
_FEWEST_ON_A_SIDE = 6
_NOTABLE_FALL = 0.2


def class_in_season(audited: AuditedStudy) -> Iterator[Finding]:
    """Whether a class was measured mostly before or after the others."""
    days, y = audited.days, audited.study.y
    if days is None:
        return
    dated = np.isfinite(days.values)
    for code, name in enumerate(audited.study.target.classes):
        own, others = days.values[dated & (y == code)], days.values[dated & (y != code)]
        if min(len(own), len(others)) < _FEWEST_OF_A_CLASS:
            continue
        # Negated days turn "this day or earlier" into "this day or later".
        for sign, side in ((1, "later"), (-1, "earlier")):
            cut = np.sort(sign * own)[int((1 - _MOST_OF_THE_CLASS) * len(own))]
            share_of_others = float(np.mean(sign * others >= cut))
            if share_of_others > _FEW_OF_THE_OTHERS:
                continue
            rows = int(np.sum(sign * own >= cut))
            day = days.day_name(sign * cut)
            message = (
                f"{rows} of the {len(own)} samples of the class {name!r} date from {day} or {side}, against "
                f"{share_of_others:.0%} of the others. The class may show ageing or the season as well as stress."
            )
            remedy = "Measure well-watered plants on those days too, and this class at other ages."
            evidence = {
                "class": name,
                "rows": rows,
                "samples": len(own),
                "day": day,
                "others": round(share_of_others, 3),
            }
            yield Finding("class_in_season", "warning", message, remedy, evidence)
            break


def forward_in_time(audited: AuditedStudy) -> Iterator[Finding]:
    """Whether training on the earlier days works on the later ones."""
    if audited.days is None:
        return
    probe = audited.probe
    days, y = audited.days.values[probe.rows], probe.task.y
    cut = _first_test_day(days, y)
    if cut is None:
        return
    # Plants are held out in both scores, and the same rows are scored: only the training days differ.
    held_out = probe.held_out((train[days[train] < cut], test[days[test] >= cut]) for train, test in probe.splits)
    if not np.isfinite(held_out).any():
        return
    forward = probe.score(held_out)
    all_days = probe.score(np.where(np.isfinite(held_out), probe.by_plant, np.nan))
    day = audited.days.day_name(cut)
    message = (
        f"On new {plural(audited.noun)} from {day} on, a simple linear model gets {audited.metric} {forward:.2f} "
        f"when trained on earlier days only, and {all_days:.2f} when trained on all days."
    )
    classes = audited.study.target.classes
    only_later = np.setdiff1d(y[days >= cut], y[days < cut])
    if classes and len(only_later):
        message += f" The earlier days have no {' or '.join(repr(classes[code]) for code in only_later)}."
    evidence = {"metric": audited.metric, "from": day, "forward": round(forward, 3), "all_days": round(all_days, 3)}
    if all_days - forward >= _NOTABLE_FALL and all_days > 0:
        remedy = (
            "Expect less than the model's score on days to come. Train on more days, and check it with "
            "`turgor evaluate`."
        )
        yield Finding("forward_in_time", "warning", message, remedy, evidence)
    else:
        remedy = "Another season can still differ: check the model on it with `turgor evaluate`."
        yield Finding("forward_in_time", "note", message, remedy, evidence)


def _first_test_day(days: np.ndarray, y: np.ndarray) -> float | None:
    """The day that best parts the rows as wanted, with enough rows and more than one label on either side."""
    candidates = np.unique(days[np.isfinite(days)])
    for day in sorted(candidates, key=lambda day: abs(np.mean(days < day) - _TRAINING_SHARE)):
        sides = (y[days < day], y[days >= day])
        if all(len(side) >= _FEWEST_ON_A_SIDE and np.ptp(side) > 0 for side in sides):
            return day
    return None
