"""The two figures of a guard: the wrong decisions that it lets through, and the right ones that it blocks."""

from dataclasses import replace

import numpy as np

from turgor.model.decisions.decision import decide
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import ScoredInputs
from turgor.model.drift import Drift


def decisions(model, threshold, assessment):
    """Each input's decision as one plant of this batch: with the guards, and with none."""
    count = len(assessment)
    # The model's own findings are left aside, since they would hide what the guards do.
    policy = replace(Policy.of(model, None), threshold=threshold, no_skill=False, doubts=())
    drift = Drift.of(assessment.distances)
    guarded = ScoredInputs(
        scores=assessment.scores,
        status=assessment.status,
        views=np.arange(count),
        in_training=assessment.in_training,
        drift=np.full(count, drift.reason, object),
        distances=drift.bounded(assessment.distances),
    )
    all_ok = np.where(assessment.status == "unfamiliar", "ok", assessment.status)
    unguarded = replace(guarded, status=all_ok, drift=np.full(count, "", object))
    return [
        np.array([each.decision for each in decide(policy, np.arange(count), inputs)])
        for inputs in (guarded, unguarded)
    ]


def outcomes(model, threshold, assessment, is_dry):
    """Flags for each input. One is `blocked` if it is `check`, and would have been decided rightly with no guard."""
    guarded, unguarded = decisions(model, threshold, assessment)
    right, wrong = np.where(is_dry, "irrigate", "wait"), np.where(is_dry, "wait", "irrigate")
    return {
        "decided": guarded != "check",
        "wrong": guarded == wrong,
        "blocked": (guarded == "check") & (unguarded == right),
        "wrong with no guard": unguarded == wrong,
    }


def costs(model, threshold, assessment, is_dry):
    """The same as counts."""
    flags = outcomes(model, threshold, assessment, is_dry)
    return {"inputs": len(is_dry)} | {outcome: int(each.sum()) for outcome, each in flags.items()}
