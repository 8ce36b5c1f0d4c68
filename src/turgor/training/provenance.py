"""The record of what a model or a comparison was made from."""

from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version

import numpy as np
import pandas as pd

from turgor.design.days import Days
from turgor.design.study import Study
from turgor.methods.registry import find_method
from turgor.model.manifest import LastDay, Provenance
from turgor.model.seen import SEEN, SEEN_NAMES, fingerprints
from turgor.training.plants import name_digests


def provenance(study: Study, seed: int, methods: list[str], trained_for: str = "") -> Provenance:
    packages = ["turgor", "numpy", "scipy", "scikit-learn", "onnxruntime"]
    packages += [name for method in methods for name in find_method(study.samples.kind, method).packages]
    return Provenance(
        created=now(),
        samples=len(study.y),
        plants=study.plant_count,
        group=study.group,
        seed=seed,
        data_sha256=study.sha256,
        versions={"python": python_version(), **{name: version(name) for name in packages}},
        trained_for=trained_for,
        last_day=last_day(study),
    )


def last_day(study: Study) -> LastDay | None:
    days = study.samples.design.days
    if days.unordered or not np.isfinite(days.numbers).all():
        return None
    return LastDay(float(days.numbers.max()), _counted_in(days))


def last_day_with(earlier: Provenance, study: Study) -> LastDay | None:
    """Of a model that is adapted with this study. It is known only if it is for both."""
    old, new = earlier.last_day, last_day(study)
    if old is None or new is None or old.counted_in != new.counted_in:
        return None
    return new if new.number > old.number else old


def is_later(days: Days, last: LastDay | None) -> np.ndarray:
    """For each row, whether it is known to be of a later day than all the training data."""
    if last is None or days.unordered or _counted_in(days) != last.counted_in:
        return np.zeros(len(days.numbers), bool)
    return days.numbers > last.number


def _counted_in(days: Days) -> str:
    return "" if days.calendar else str(days.column).casefold()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def training_digests(study: Study, earlier: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays by which a model recognises this study's inputs and plants, as well as those of `earlier` arrays."""
    names = study.samples.columns[study.group][study.named] if study.group else pd.Series(dtype="str")
    digests = {SEEN: study.digests, SEEN_NAMES: name_digests(names)}
    for array, new in digests.items():
        digests[array] = np.union1d(earlier.get(array, new), new)
    return digests | fingerprints(study.samples.inputs, earlier)
