"""The pages about one model: its training, its test and its explanation."""

from dataclasses import replace
from pathlib import Path

from turgor.model.model import Model
from turgor.show import methods, scores, spectra
from turgor.show.opening import BY_KIND, data_section, findings_section, opening
from turgor.show.page import Block, PageTable, Section, Verdict, write_page
from turgor.steps.explain.explanation import Explanation, explain_study

_WITHOUT_DATA = (
    "A model's file holds none of its data. For the spectra or photos, the scores of each plant and what the model "
    "relies on, make the report on a model that has just been trained, or on its evaluation or explanation."
)


def write_model(model: Model, path: Path, tested: bool) -> None:
    """With `tested`, the model's study is a test set, and its figures and findings are those of that test."""
    study, scored, validation = model.study, model.scored, model.validation
    why = None
    if study:
        why = explain_study(model, study, scored, validation, same_folds=not tested and not _is_adapted(model))
    sections = [
        findings_section(why.findings if why else model.findings),
        data_section(study) if study else Section("Data", [_WITHOUT_DATA]),
    ]
    if validation:
        sections.append(Section("Scores", scores.in_detail(validation, model.target, study, scored)))
    sections.append(_calibration_and_learning(model))
    if study and scored:
        sections.append(scores.per_group(study, scored))
    if why:
        held_out = scored is not None and not tested
        sections += BY_KIND[model.kind].sections(why, why.parts, held_out)
    sections += [spectra.pls_section(model), _methods(model, tested)]
    title = f"{'A test of predicting' if tested else 'Predicting'} {model.target.column} from {model.kind}"
    write_page(path, title, _subtitle(model), _verdict(model, why), sections, model.input_counts)


def write_explanation(why: Explanation, path: Path) -> None:
    model = why.model
    sections = [
        *BY_KIND[model.kind].sections(why, why.parts, False),
        spectra.pls_section(model),
        findings_section(why.findings, "Findings on the model and its training data"),
        _methods(model, tested=False),
    ]
    title = f"How the model tells {model.target.column} from {model.kind}"
    subtitle = f"Explained on {why.samples:,} of your {model.kind} · {_subtitle(model)}"
    write_page(path, title, subtitle, _verdict(model, why), sections, why.input_counts)


def _is_adapted(model: Model) -> bool:
    return "adaptations" in model.details


def _subtitle(model: Model) -> str:
    made = model.provenance
    parts = [f"Method {model.method}", f"trained on {made.samples:,} {model.kind} on {made.created[:10]}"]
    if made.trained_for:
        parts.append(made.trained_for)
    return " · ".join(parts)


def _verdict(model: Model, why: Explanation | None) -> Verdict:
    verdict = opening(model.validation, model.target, why.findings if why else model.findings)
    return replace(verdict, answers=verdict.answers | {"What it relies on": [why.summary] if why else []})


def _calibration_and_learning(model: Model) -> Section:
    calibration = [scores.calibration(model.scored, model.validation)] if model.scored and model.validation else []
    learning = scores.by_plants(model.findings, model.provenance.group)
    learning += scores.by_epoch(model.details.get("curves", []), model.method)
    topics = [topic for topic, charts in (("calibration", calibration), ("learning", learning)) if charts]
    return Section(" and ".join(topics).capitalize(), calibration + learning)


def _methods(model: Model, tested: bool) -> Section:
    sentences = [*methods.of_model(model), *_how_it_was_scored(model, tested), methods.software(model.provenance)]
    blocks: list[Block] = [" ".join(sentences)]
    settings = methods.settings(model, nested=True)
    if settings:
        blocks.append(PageTable("Details of the final fit", "", [("Setting", "Value"), *settings], wide=False))
    return Section("Methods", blocks)


def _how_it_was_scored(model: Model, tested: bool) -> list[str]:
    validation = model.validation
    if validation is None:
        return ["The model was not validated."]
    departures = scores.departures_from_textbook(validation, cross_validated=not tested)
    if tested and model.study:
        test_set = f"{validation.samples:,} {model.kind} of a test set (SHA-256 {model.study.sha256})"
        scope = f"Scores are those of the saved model, unchanged, on {test_set}."
        return [scope, methods.intervals(validation), *departures]
    if _is_adapted(model):
        return ["Scores are from held-out plants of the new site.", methods.intervals(validation), *departures]
    return [methods.cross_validation(validation), *departures, "The final model was fitted to all the data."]
