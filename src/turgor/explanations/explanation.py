"""Every explanation of a model, for a report or for `turgor explain`."""

from collections.abc import Sequence
from dataclasses import dataclass

from turgor.core.finding import Finding
from turgor.core.samples import Samples
from turgor.core.wording import counted
from turgor.explanations import wording
from turgor.explanations.cases import Cases, true_labels, truth_column
from turgor.explanations.indices import IndexComparison, indices, score_indices
from turgor.explanations.layers import find_layers
from turgor.explanations.photos import PhotosExplanation, explain_photos
from turgor.explanations.spectra import SpectraExplanation, explain_spectra
from turgor.explanations.vegetation import pooled
from turgor.model.model import Model
from turgor.spectra.recipe import SpectraRecipe
from turgor.training.evaluate import run_evaluation
from turgor.training.study import usable
from turgor.training.train import Run


@dataclass(frozen=True, eq=False)
class Explanation:
    model: Model
    cases: Cases
    parts: SpectraExplanation | PhotosExplanation
    indices: IndexComparison | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The model's own, and those of the explanation."""
        return self.model.findings + (self.parts.findings if isinstance(self.parts, PhotosExplanation) else ())

    @property
    def summary(self) -> str:
        if isinstance(self.parts, PhotosExplanation):
            shares = [each.occlusion.vegetation for each in self.parts.examples]
            return f"In {counted(len(shares), 'photo')} examined, {pooled(shares)}."
        assert isinstance(self.model.recipe, SpectraRecipe)
        return f"The evidence is strongest {wording.strongest(self.model.recipe, self.parts.importance)}."


def explain_run(run: Run, tested: bool) -> Explanation:
    """For the report on training a model or, with `tested`, on testing one."""
    model, cases = run.model, Cases.of_run(run)
    if model.kind == "photos":
        return Explanation(model, cases, explain_photos(model, cases))
    scores = score_indices(run.study, model.provenance.seed, run.scored) if run.scored else []
    return Explanation(
        model, cases, explain_spectra(model, cases), IndexComparison(scores, model.validation, not tested)
    )


def explain(
    model: Model,
    samples: Samples,
    target: str | None = None,
    group: str | None = None,
    ids: Sequence[str] = (),
    layers: Sequence[str] = (),
) -> Explanation:
    """Explain a saved model on any inputs, with labels or without. `ids` names those to explain one by one."""
    model.require(samples.kind)
    found_layers = find_layers(model, layers)
    samples = usable(samples, model.recipe)[0]
    column = truth_column(model, samples, target)
    cases = Cases(samples, true_labels(samples, column, model.target))
    if model.kind == "photos":
        return Explanation(model, cases, explain_photos(model, cases, ids, found_layers))
    parts = explain_spectra(model, cases, ids)
    return Explanation(model, cases, parts, _against_indices(model, samples, column, group) if column else None)


def _against_indices(model: Model, samples: Samples, column: str, group: str | None) -> IndexComparison | None:
    if not indices(samples.inputs):
        return None
    run, seed = run_evaluation(model, samples, column, group), model.provenance.seed
    if not model.has_seen(run.study.digests)[run.study.named].all():
        return IndexComparison(score_indices(run.study, seed, run.scored), run.model.validation, same_folds=False)
    # On its own training data only the model's stored validation is fair, and only if the folds come out the same.
    same = run.study.sha256 == model.provenance.data_sha256
    return IndexComparison(score_indices(run.study, seed, None), model.validation if same else None, same)
