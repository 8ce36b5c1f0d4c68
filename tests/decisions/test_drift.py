"""A bounded drift widens what is plausible, and any other is a veto."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import turgor
from turgor.core.calibration import ClassCalibration, ValueCalibration
from turgor.core.target import Target
from turgor.model.decisions.decision import decide
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import Z_SCORE, ScoredInputs
from turgor.model.decisions.threshold import Threshold
from turgor.model.drift import Drift

VALUE = Policy(Target("mpa", "value"), ValueCalibration(0.2), Threshold(below=-1), measures_slopes=True)
LOG_ODDS = ClassCalibration(((1, 0), (0, 1)), (0, 0), (0.5, 0.5), (0.3, 0.3), ordered=False)
CLASSES = Policy(Target("state", "classes", ("a", "b")), LOG_ODDS, Threshold(("b",)), measures_slopes=True)


def one(policy, scores, distance, drift="drifted"):
    inputs = ScoredInputs(
        scores=np.array([scores], float),
        status=np.array(["ok"]),
        views=np.zeros(1, int),
        in_training=np.zeros(1, bool),
        drift=np.array([drift]),
        distances=np.array([distance]),
    )
    return decide(policy, np.zeros(1, int), inputs)[0]


@pytest.mark.parametrize(
    ("value", "decision", "doubt"),
    [(-1.5, "irrigate", None), (-1.3, "check", "drift"), (-1.1, "check", "either_side"), (-0.5, "wait", None)],
)
def test_halfway_to_the_limit_a_range_is_twice_as_wide(value, decision, doubt):
    found = one(VALUE, [value], 0.5)
    assert (found.decision, found.doubt) == (decision, doubt)
    assert (found.low, found.high) == pytest.approx((value - 0.4, value + 0.4))
    assert found.p_dry == pytest.approx(NormalDist(value, 0.4 / Z_SCORE).cdf(-1), abs=1e-6)


def test_only_drift_widens_and_nothing_narrows():
    assert one(VALUE, [-1.3], 0.5, drift="").high == one(VALUE, [-1.3], -2).high == pytest.approx(-1.1)


def test_classes_become_less_sure():
    assert one(CLASSES, [0, 4], 0.5, drift="").decision == one(CLASSES, [0, 8], 0.5).decision == "irrigate"
    found = one(CLASSES, [0, 4], 0.5)
    assert (found.doubt, found.plausible, found.prediction) == ("drift", ("a", "b"), "b")
    assert found.p_dry == pytest.approx(1 / (1 + np.exp(-2)), abs=1e-6)


def test_a_drift_that_has_no_bound_is_a_veto():
    assert one(VALUE, [-3], np.nan).doubt == one(replace(VALUE, measures_slopes=False), [-3], 0.2).doubt == "drift"
    for refused, is_bounded in ((5, True), (6, False)):
        distances = np.array([2.0] * refused + [0.5] * (10 - refused))
        assert np.isfinite(Drift.of(distances).bounded(distances)).all() == is_bounded


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "plant", "earlier", "least_decided"),
    [
        ("soybean-seasons", "N", "plant", "Year == 2018", 0.35),
        ("forest-canopy", "LWP", "tree", "spectral_date < '2023'", 0),
    ],
)
def test_the_next_season(data, name, target, plant, earlier, least_decided):
    rows = pd.read_csv(data / name / "spectra.csv")
    model = turgor.train(rows.query(earlier), target=target, group=plant, validate=False)
    new = rows.query(f"not ({earlier})")
    line = new[target].median()
    found = model.decide(new, by=np.arange(len(new)), irrigate_below=line).decision.to_numpy()
    decided, wrong = np.sum(found != "check"), np.sum(found == np.where(new[target] <= line, "wait", "irrigate"))
    assert decided >= least_decided * len(new) and wrong <= 0.1 * decided
