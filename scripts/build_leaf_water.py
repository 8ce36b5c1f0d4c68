"""Rebuild the ready-made model `leaf-water`, in place. It needs xleaf, and the studies at $TURGOR_TEST_DATA.

python scripts/build_leaf_water.py

docs/methods.md describes the method. benchmarks/leaf_water.py scores it.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import xleaf
from sklearn.linear_model import LogisticRegression

import turgor
from turgor.core.calibration import COVERAGE, ValueCalibration
from turgor.core.samples import Spectra
from turgor.core.target import Target
from turgor.methods.kernel_ridge import Kernel
from turgor.model.builder import GraphBuilder
from turgor.model.guard import PREFIX, Guard, Limit
from turgor.model.leaf_water import RANGES_NM, part_file
from turgor.model.leaf_water.by_range import ByRange
from turgor.model.manifest import Provenance
from turgor.model.model import Model
from turgor.model.runtime import Graph
from turgor.model.seen import fingerprints
from turgor.spectra import modality
from turgor.spectra.grid import on_wavelengths
from turgor.spectra.novelty import LIKENESS, LOG_FLOOR, absorbance
from turgor.spectra.recipe import SpectraRecipe
from turgor.stats.ridge import ridge_path
from turgor.training.provenance import now

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))
STUDIES = ("crop-drought", "crop-water", "fft-forests", "china-forests", "panama")
NM = np.arange(400.0, 2501, 5)

SIMULATED_LEAVES = 4000
SIMULATED_OTHERS = 1000
LANDMARKS = 150
COMPONENTS = 32
RESCANS = 3
GAMMA = 0.02
WHITENING = 0.7
# Water absorbs so weakly below 1000 nm that it takes large slopes to see it.
PENALTY = 3e-5
PENALTY_BELOW_1000_NM = 1e-6
MARGIN_OFFSET_G_M2 = 20
# The next study may be worse than the worst of a few.
MARGIN_WIDENING = 1.1
# The quantile of each of the guard's measures, among leaves, from which its limit is set.
USUAL = 0.99
# The odds at which each is refused, and the reason. Thick, wet leaves come close to needles.
NOT_FLAT_LEAVES = {
    "needles": (6, "the spectrum looks like needles, or a very thick leaf: this model is for single flat leaves"),
    "canopy": (1, "the spectrum looks like a canopy's or a stack's: this model is for single flat leaves"),
    "white_backing": (
        1,
        "the leaf seems to have other leaves or something bright behind it: scan one leaf on a black backing",
    ),
}


@dataclass(frozen=True)
class Leaves:
    reflectance: np.ndarray
    """At NM."""
    water_g_m2: np.ndarray

    def rescanned(self, rng: np.random.Generator, times: int = RESCANS) -> "Leaves":
        return Leaves(by_other_instruments(np.tile(self.reflectance, (times, 1)), rng), np.tile(self.water_g_m2, times))


@cache
def measured(study: str, leaf_type: str = "broad") -> tuple[Spectra, np.ndarray]:
    """A study's spectra on its own bands, with their water, where that was weighed."""
    samples = turgor.read(DATA / study / "spectra.csv")
    kept = weighed_rows(samples.columns, leaf_type)
    return samples.inputs[kept], _water_g_m2(samples.columns)[kept]


def weighed_rows(columns: pd.DataFrame, leaf_type: str = "broad") -> np.ndarray:
    return np.isfinite(_water_g_m2(columns)) & np.asarray(columns.get("leaf_type", "broad") == leaf_type)


def _water_g_m2(columns: pd.DataFrame) -> np.ndarray:
    return pd.to_numeric(columns.get("water_g_m2", columns.get("H20_g_m2")), errors="coerce").to_numpy()


def real(study: str, leaf_type: str = "broad") -> Leaves:
    spectra, water = measured(study, leaf_type)
    return Leaves(np.array([np.interp(NM, spectra.wavelengths_nm, row) for row in spectra.values]), water)


def by_other_instruments(reflectance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row as a different instrument, clip and white panel would give it."""
    rows = len(reflectance)
    along = np.linspace(-1, 1, len(NM))

    def normal(sd: float) -> np.ndarray:
        return rng.normal(0, sd, (rows, 1))

    def uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (rows, 1))

    slope = np.gradient(reflectance, NM, axis=1)
    shift_nm, blur_nm = normal(5), uniform(0, 5)
    seen = reflectance + shift_nm * slope + blur_nm**2 / 2 * np.gradient(slope, NM, axis=1)
    orders = np.arange(1, 13)[:, None]
    ripple = rng.normal(0, 0.012, (rows, len(orders))) @ (np.cos(np.pi * orders * (along + 1) / 2) / orders**0.7)
    # Detectors meet near 1000 and 1850 nm.
    splices = normal(0.006) * np.tanh((NM - uniform(970, 1010)) / uniform(2, 20))
    splices += normal(0.012) * (uniform(1790, 1920) < NM)
    gain = np.exp(normal(0.09) + normal(0.03) * along + ripple + splices)
    gloss = normal(0.015) + normal(0.005) * along
    seen = seen * gain + gloss + rng.normal(0, 0.0005, seen.shape) * rng.exponential(1, (rows, 1))
    return np.where(uniform(0, 1) < 0.2, seen.round(3), seen.round(4))


@cache
def simulated(seed: int = 0) -> dict[str, Leaves]:
    """PROSPECT-D leaves in a black clip or a sphere, on a white backing, and as 4SAIL canopies."""
    rng = np.random.default_rng(seed)
    count = SIMULATED_LEAVES

    def around(median: float | np.ndarray, log_sd: float) -> np.ndarray:
        return median * rng.lognormal(0, log_sd, count)

    water = np.where(rng.random(count) < 0.07, rng.uniform(2, 50, count), around(130, 0.6).clip(5, 700))
    dry_matter = around(60 * (water.clip(40) / 130) ** 0.3, 0.55).clip(10, 350)
    layers = (1 + around(0.6 * (dry_matter / 60) ** 0.45, 0.4)).clip(1, 3.5)
    chlorophyll = rng.normal(45, 20, count).clip(2, 110)
    carotenoids = 1 + around(chlorophyll / 4.5, 0.3)
    anthocyanins = around(0.55, 1.3).clip(0, 15)
    traits = zip(chlorophyll, carotenoids, anthocyanins, water / 1e4, dry_matter / 1e4, layers, strict=True)
    optics = np.array([xleaf.simulate_leaf(*leaf, transmittance=True) for leaf in traits])

    def backed(low: float, high: float) -> np.ndarray:
        """The leaves' reflectance over a backing that reflects from `low` to `high`."""
        reflected, passed = optics[:, 0, ::5], optics[:, 1, ::5]
        backing = rng.uniform(low, high, (count, 1))
        return 1.03 * (reflected + passed**2 * backing / (1 - reflected * backing))

    def canopy(leaf: np.ndarray) -> np.ndarray:
        lai, leaf_angle, dryness, sun, view = rng.uniform([0.7, 20, 0, 10, 0], [7, 70, 1, 60, 20])
        return xleaf.simulate_sail(*leaf, lai, leaf_angle, dryness, sun, view_zenith=view)[::5]

    some = slice(SIMULATED_OTHERS)
    return {
        "leaves": Leaves(backed(0, 0.08), water).rescanned(rng, 1),
        "white_backing": Leaves(backed(0.6, 0.95)[some], water[some]).rescanned(rng, 1),
        "canopy": Leaves(np.array([canopy(leaf) for leaf in optics[some]]), water[some]).rescanned(rng, 1),
    }


class Features:
    """Smoothed absorbance, partly whitened, against simulated landmarks. No real leaf plays a part."""

    def __init__(self, bands: np.ndarray) -> None:
        self.bands = bands
        nm = NM[bands]
        leaves = simulated()["leaves"].reflectance
        centres = nm[1::2]
        weights = np.exp(-(((nm[:, None] - centres) / 5) ** 2) / 2)
        spectra = absorbance(leaves[:, bands])
        smoothing = weights / weights.sum(axis=0)
        mean = spectra.mean(axis=0)
        _, spread, axes = np.linalg.svd((spectra[:1000] - mean) @ smoothing, full_matrices=False)
        self.weights = smoothing @ (axes.T / (spread + 1e-3 * spread[0]) ** WHITENING)[:, :COMPONENTS]
        self.weights /= np.sqrt((spectra @ self.weights).var(axis=0).sum())
        self.offset = -mean @ self.weights
        self.kernel = Kernel(self.linear(leaves[:LANDMARKS]), GAMMA)
        eigenvalues, axes = np.linalg.eigh(self.kernel(self.kernel.landmarks))
        self.basis = (axes / np.sqrt(np.abs(eigenvalues)))[:, eigenvalues > 1e-9 * eigenvalues[-1]]

    def linear(self, reflectance: np.ndarray) -> np.ndarray:
        return absorbance(reflectance[:, self.bands]) @ self.weights + self.offset

    def __call__(self, reflectance: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(reflectance)), self.kernel(self.linear(reflectance)) @ self.basis])

    def ridge(self, weighted_sets: list[tuple[Leaves, float]]) -> np.ndarray:
        """The intercept and slopes for water, from sets of leaves that each have a total weight."""
        x = np.vstack([self(leaves.reflectance) for leaves, _ in weighted_sets])[:, 1:]
        water = np.concatenate([leaves.water_g_m2 for leaves, _ in weighted_sets])
        shares = np.concatenate(
            [np.full(len(leaves.water_g_m2), total / len(leaves.water_g_m2)) for leaves, total in weighted_sets]
        )
        penalty = PENALTY if NM[self.bands][-1] > 1000 else PENALTY_BELOW_1000_NM

        def fit(weights: np.ndarray) -> np.ndarray:
            path = ridge_path(x, water[:, None], weights, np.array([penalty]))
            return np.append(path.intercepts, path.slopes)

        # Wetter leaves have larger errors, so they weigh less. A first fit says which they are: by the weighed water,
        # a leaf that was weighed too low would count for more, and the model would read low.
        first = fit(shares)
        estimated_water = first[0] + x @ first[1:]
        return fit(shares * 130 / estimated_water.clip(50))

    def graph(self, slopes: np.ndarray, share: float) -> Graph:
        """Gives the water, never below 0, and its margin."""
        graph = GraphBuilder.for_spectra(int(self.bands.sum()))
        logs = graph.op("Log", graph.op("Add", graph.op("Max", graph.floats(), 0.0), LOG_FLOOR))
        water = self.kernel.node(graph, graph.affine(logs, -self.weights, self.offset), self.basis @ slopes[1:, None])
        water = graph.op("Max", graph.op("Add", water, slopes[:1]), 0.0)
        scores = graph.affine(water, np.array([[1, share]]), np.array([0, share * MARGIN_OFFSET_G_M2]))
        return Graph(graph.model(scores=scores).SerializeToString())


def fit_water(features: Features, studies: list[Leaves], rescans: list[Leaves]) -> tuple[np.ndarray, float]:
    """The slopes, and the margin as a share of the water: what the worst study needs when it is left out."""

    def fit(left_out: Leaves | None) -> np.ndarray:
        weighted_sets = [(simulated()["leaves"], 1.0)]
        for study, rescanned in zip(studies, rescans, strict=True):
            if study is not left_out:
                # A large study counts for more, but not in proportion: its leaves share one instrument.
                weight = np.sqrt(len(study.water_g_m2) / 250) / (1 + RESCANS)
                weighted_sets += [(study, weight), (rescanned, RESCANS * weight)]
        return features.ridge(weighted_sets)

    shares = []
    for study in studies:
        predicted = (features(study.reflectance) @ fit(left_out=study)).clip(0)
        shares.append(np.quantile(np.abs(predicted - study.water_g_m2) / (predicted + MARGIN_OFFSET_G_M2), COVERAGE))
    return fit(left_out=None), MARGIN_WIDENING * float(max(shares))


def fit_guard(
    recipe: SpectraRecipe, features: Features, leaves: np.ndarray, others: dict[str, np.ndarray]
) -> tuple[Guard, dict[str, np.ndarray]]:
    """The usual rules, as wide as all instruments' leaves need, after rules for what is no single flat leaf."""

    def measure(reflectance: np.ndarray) -> dict[str, np.ndarray]:
        prepared = reflectance[:, features.bands].astype(np.float32)
        return modality.measure(prepared) | {"embedding": prepared}

    measures = measure(leaves)
    # These two are averages of few spectra, so they must not be real ones.
    of_simulated = modality.references(recipe, measure(simulated()["leaves"].reflectance[:1000]), {})
    references = modality.references(recipe, {name: values[::3] for name, values in measures.items()}, {})
    references |= {name: of_simulated[name] for name in ("centres", "examples")}
    measures |= modality.novelty(measures, references)
    limits = {}
    for name, rule in modality.RULES.items():
        values = measures[rule.measure]
        usual = rule.sign * np.quantile(rule.sign * values, USUAL)
        impossible = rule.impossible * float(np.median(values)) if rule.impossible else None
        limits[name] = Limit.beyond(float(usual), rule, impossible)
    likenesses = {}
    for name, other in others.items():
        x = features.linear(np.vstack([leaves, other]))
        is_other = np.arange(len(x)) >= len(leaves)
        fitted = LogisticRegression(C=20, solver="newton-cholesky").fit(x, is_other)
        bias = fitted.coef_ @ features.offset + fitted.intercept_
        references[LIKENESS + name] = np.append(features.weights @ fitted.coef_[0], bias)[None]
        odds, reason = NOT_FLAT_LEAVES[name]
        likenesses[name] = Limit(LIKENESS + name, reason, odds / 2, odds, None)
    # Faults of the scan are named first, then what it may be of, then that it is unlike any leaf.
    fault_names = ("dark", "flat", "bright", "clipped", "noisy", "featureless", "unlike")
    faults = {name: limits.pop(name) for name in fault_names}
    arrays = {PREFIX + name: array.astype(np.float32) for name, array in references.items()}
    return Guard(faults | likenesses | limits), arrays


def build_part(range_nm: tuple[int, ...], names: Sequence[str], least_share: float) -> Model:
    rng = np.random.default_rng(1)
    bands = np.any([(low <= NM) & (high >= NM) for low, high in np.reshape(range_nm, (-1, 2))], axis=0)
    features = Features(bands)
    studies = [real(name) for name in names]
    rescans = [study.rescanned(rng) for study in studies]
    slopes, share = fit_water(features, studies, rescans)
    share = max(share, least_share)

    spectra = on_wavelengths(np.vstack([study.reflectance for study in studies])[:, bands], NM[bands])
    recipe = SpectraRecipe.of(spectra)
    water = np.concatenate([study.water_g_m2 for study in studies])
    others = {name: leaves.reflectance for name, leaves in simulated().items()}
    leaves = np.vstack([others.pop("leaves"), *(again.reflectance for again in rescans)])
    if "fft-forests" in names:
        others["needles"] = real("fft-forests", "needle").rescanned(rng).reflectance
    guard, arrays = fit_guard(recipe, features, leaves, others)
    graph = features.graph(slopes, share)
    probe = spectra.values[::20].astype(np.float32)
    expected = (features(np.vstack([study.reflectance for study in studies])[::20]) @ slopes).clip(0)
    return Model(
        method="leaf-water",
        target=Target("water_g_m2", "value"),
        recipe=recipe,
        calibration=ValueCalibration(share * (float(np.median(water)) + MARGIN_OFFSET_G_M2), own_margins=True),
        guard=guard,
        validation=None,
        findings=(),
        details={"studies": ", ".join(names), "simulated_leaves": SIMULATED_LEAVES, "margin_share": share},
        provenance=Provenance(
            created=now(),
            samples=len(water),
            plants=len(water),
            group=None,
            seed=0,
            data_sha256=sha256(spectra.values.tobytes() + water.tobytes()).hexdigest(),
            versions={name: version(name) for name in ("turgor", "numpy", "scikit-learn", "xleaf")},
            trained_for="single flat leaves of any species, in a leaf clip or a sphere",
        ),
        value_range=(float(water.min()), float(water.max())),
        graph=graph,
        arrays=arrays
        | fingerprints(spectra, {})
        | {"mean_spectrum": spectra.values.mean(axis=0), "band_sd": spectra.values.std(axis=0)},
        probe=(probe, np.column_stack([expected, share * (expected + MARGIN_OFFSET_G_M2)])),
    )


def build(names: Sequence[str] = STUDIES) -> ByRange:
    parts: list[Model] = []
    for range_nm in RANGES_NM:
        # A less accurate part never claims a narrower range.
        least_share = parts[-1].details["margin_share"] if parts else 0
        parts.append(build_part(range_nm, names, least_share))
    return ByRange.of(parts)


def write_test_leaves(path: Path) -> None:
    """Simulated spectra that the model never saw, so that its tests need neither xleaf nor the studies."""
    tables = []
    for kind, count in (("leaves", 48), ("canopy", 6), ("white_backing", 6)):
        made = simulated(seed=2)[kind]
        rows = np.flatnonzero((made.water_g_m2 > 50) & (made.water_g_m2 < 300))[:count]
        table = pd.DataFrame({"kind": kind, "water_g_m2": made.water_g_m2[rows].round(1)})
        tables.append(table.join(pd.DataFrame(made.reflectance[rows], columns=NM.astype(int)).loc[:, :2200]))
    pd.concat(tables).to_csv(path, index=False)


if __name__ == "__main__":
    for range_nm, part in zip(RANGES_NM, build().parts, strict=True):
        part.save(part_file(range_nm))
    write_test_leaves(Path(__file__).parents[1] / "tests" / "model" / "simulated-leaves.csv")
