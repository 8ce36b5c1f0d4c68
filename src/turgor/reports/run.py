"""The pages about one model: the report on its training or its test, and its explanation."""

from dataclasses import replace
from pathlib import Path

from turgor.explanations.explanation import Explanation, explain_run
from turgor.explanations.photos import PhotosExplanation
from turgor.model.model import Model
from turgor.reports import curves, learning, methods, scores, why_photos, why_spectra
from turgor.reports.data import data_section
from turgor.reports.opening import findings_section, opening
from turgor.reports.page import Block, Section, Table, Verdict, write_page
from turgor.training.train import Run


def write_run(run: Run, path: str | Path, tested: bool = False) -> None:
    """With `tested`, the run's data is a test set, and the model's figures and findings are those of that test."""
    model, why = run.model, explain_run(run, tested)
    sections = [
        findings_section(why.findings),
        data_section(run.study),
        Section("Scores", scores.in_detail(model.validation, model.target, run.scored) if model.validation else []),
        _calibration_and_learning(run),
        Section("Plants", scores.per_plant(run.study, run.scored) if run.scored else []),
        *_why(why, held_out=not tested and run.scored is not None),
        _methods(model, _test(run) if tested else _validation(model)),
    ]
    title = f"{'A test of predicting' if tested else 'Predicting'} {model.target.column} from {model.kind}"
    write_page(path, title, _subtitle(model), _verdict(why), sections)


def write_explanation(why: Explanation, path: str | Path) -> None:
    model, findings = why.model, findings_section(why.findings, "Findings on the model and its training data")
    sections = [*_why(why, held_out=False), findings, _methods(model, _validation(model))]
    subtitle = f"Explained on {len(why.cases):,} of your {model.kind} · {_subtitle(model)}"
    write_page(path, f"How the model tells {model.target.column} from {model.kind}", subtitle, _verdict(why), sections)


def _subtitle(model: Model) -> str:
    made = model.provenance
    trained = f"trained on {made.samples:,} {model.kind} on {made.created[:10]}"
    return " · ".join(filter(None, [f"Method {model.method}", trained, made.trained_for]))


def _verdict(why: Explanation) -> Verdict:
    verdict = opening(why.model.validation, why.model.target, why.findings)
    return replace(verdict, answers=verdict.answers | {"What it goes by": [why.summary]})


def _calibration_and_learning(run: Run) -> Section:
    model = run.model
    calibration = [curves.calibration(run.scored, model.validation)] if run.scored and model.validation else []
    learnt = learning.by_plants(model.findings, run.study.group)
    learnt += learning.by_epoch(model.details.get("curves", []), model.method)
    title = " and ".join(["calibration"] * bool(calibration) + ["learning"] * bool(learnt))
    return Section(title.capitalize(), calibration + learnt)


def _why(why: Explanation, held_out: bool) -> list[Section]:
    if isinstance(why.parts, PhotosExplanation):
        return why_photos.sections(why.model.target, why.parts, held_out)
    return why_spectra.sections(why.model, why.parts, why.indices)


def _methods(model: Model, scoring: str) -> Section:
    blocks: list[Block] = [" ".join([*methods.of_model(model), scoring, methods.software(model.provenance)])]
    if parts := methods.settings(model, nested=True):
        blocks.append(Table("Details of the final fit", "", [("Setting", "Value"), *parts], wide=False))
    return Section("Methods", blocks)


def _validation(model: Model) -> str:
    if model.validation is None:
        return "The model was not validated."
    if "adaptations" in model.details:
        return f"Scores are from held-out plants of the new site. {methods.intervals(model.validation)}"
    return f"{methods.cross_validation(model.validation)} The final model was fitted to all the data."


def _test(run: Run) -> str:
    assert run.model.validation
    return (
        f"Scores are those of the saved model, unchanged, on {run.model.validation.samples:,} {run.model.kind} of a "
        f"test set (SHA-256 {run.study.sha256}). {methods.intervals(run.model.validation)}"
    )
