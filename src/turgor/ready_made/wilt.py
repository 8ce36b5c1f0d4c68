"""The record of `wilt`: how wilted the plant in an ordinary photo is. methods/wilt.py puts the model together."""

from typing import TYPE_CHECKING

from turgor.ready_made.record import Attribution, ReadyMade, Score

if TYPE_CHECKING:
    from turgor.model.model import Model


def _load() -> "Model":
    from turgor.methods import wilt

    return wilt.load()


RECORD = ReadyMade(
    name="wilt",
    kind="photos",
    predicts="whether a plant of any crop is visibly wilted",
    made_from=(
        Attribution(
            "The image-text model SigLIP (google/siglip-base-patch16-224), with no further training",
            "Zhai et al. 2023, arXiv:2303.15343",
            "Apache-2.0",
            "its model card on huggingface.co",
        ),
        Attribution(
            "1,252 field photos of soybean with experts' wilt scores, for the calibration only",
            "Banerjee et al., doi:10.5281/zenodo.8256382",
            "CC BY 4.0",
            "second-hand reports of that Zenodo record",
        ),
    ),
    scores=(
        Score("AUC", 0.87, "hydroponic plants, an independent test set"),
        Score("wrong among decided", 0.10, "the same, of which it decided 55%"),
        Score("AUC", 0.93, "soybean, which was used to choose the sentences and sets the probabilities"),
        Score("AUC", 0.86, "potato from a drone, which was used to choose the sentences"),
    ),
    limits=(
        "It sees visible wilt, not early stress: a plant can be short of water long before it droops.",
        "On an independent test set, it decided about half of the photos, and a tenth of those wrongly.",
        "Disease, heat, frost, age and waterlogging wilt or brown leaves too, and it can't tell these from drought.",
        "Its probabilities are calibrated on soybean. It ranks the plants of another crop better than it draws the "
        "line between them, which `turgor adapt` mends from ten labelled photos.",
        "Plants that hang, or are yellow, red or brown by nature, may look wilted to it.",
        "It judges the photo as a whole, so one wilted plant among turgid ones may be missed.",
    ),
    download_mb=372,
    loader=_load,
)
