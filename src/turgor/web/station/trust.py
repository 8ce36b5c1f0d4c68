"""How far to trust a model, in a grower's words."""

from turgor.core.errors import without_parameters
from turgor.model.model import Model
from turgor.show.verdict import in_brief

_OTHER_CAUSE = "Its dry and its watered plants differed in other ways too, so it may have learnt those, and not thirst."
_SAME_PLANTS = "It may have been tested on plants that it had already seen, so it may do worse on yours."
_WRONG_LABELS = "Some of the labels that it learnt from look wrong."
_REPEATS = "Some of the readings that it learnt from were repeats, so it knows less than their number suggests."
_POOR_INPUTS = "Some of the photos or scans that it learnt from were poor."
_MEANINGS = {
    **dict.fromkeys(["confounding", "label_proxy", "file_order", "background"], _OTHER_CAUSE),
    # Only models of earlier releases have `unnamed_repeats`.
    **dict.fromkeys(["no_group", "unnamed_repeats", "shared_plants"], _SAME_PLANTS),
    **dict.fromkeys(["training_data", "training_names", "training_plants"], _SAME_PLANTS),
    **dict.fromkeys(["mislabels", "conflicting_labels", "extreme_values"], _WRONG_LABELS),
    **dict.fromkeys(["duplicates", "near_duplicates"], _REPEATS),
    **dict.fromkeys(["white_panel", "dark_spectra", "odd_spectra", "dead_bands", "noisy_bands"], _POOR_INPUTS),
    **dict.fromkeys(["dark_photos", "overexposed_photos", "no_plant", "blurred_photos", "clipped_bands"], _POOR_INPUTS),
    "wild_inputs": _POOR_INPUTS,
    "measuring_order": "Its wet and its dry plants were measured one group after the other. Next time, alternate.",
    "few_plants": "It learnt from very few plants, so it may know those and no others.",
    "imbalance": "It saw few examples of some answers, so it may miss those.",
    "random_split": "It does worse on new plants than on those that it knows.",
    "class_in_season": "Its dry plants were measured at another time of the season, so it may take age for thirst.",
    "forward_in_time": "It does worse on later days than those that it learnt from.",
}


def warnings(model: Model) -> list[str]:
    """What each finding but a note means for the grower, the most serious first."""
    findings = [finding for finding in model.findings if finding.severity != "note"]
    meanings = [_MEANINGS.get(finding.code) or without_parameters(finding.message) for finding in findings]
    return list(dict.fromkeys(meanings))


def track_record(model: Model) -> str:
    return in_brief(model.validation, model.target, subject="It")
