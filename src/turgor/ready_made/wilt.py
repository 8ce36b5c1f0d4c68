"""The record of `wilt`: how wilted the plant in an ordinary photo is. methods/wilt.py puts the model together."""

from typing import TYPE_CHECKING

from turgor.ready_made.record import Attribution, ReadyMade, Score

if TYPE_CHECKING:
    from turgor.model.model import Model

_GUIDED = "which helped to choose its sentences and limits"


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
    ),
    scores=(
        Score("AUC", 0.96, f"hydroponic plants, {_GUIDED}"),
        Score("AUC", 0.97, f"soybean, {_GUIDED}"),
        Score("AUC", 0.88, f"potato from a drone, {_GUIDED}"),
        Score("Turgid plants told to irrigate, beside five watered ones", 0.08, "the worst of eight settings"),
        Score("Wilted plants caught, beside five watered ones", 0.71, f"hydroponic plants, {_GUIDED}"),
    ),
    limits=(
        "It sees visible wilt, not early stress: a plant can be short of water long before it droops.",
        "By itself it decides only plain cases. Compare plants with five watered ones in the same setting.",
        "Disease, heat, frost, age and waterlogging wilt or brown leaves too, and it can't tell these from drought.",
        "It misses seedlings that have fallen over with their leaves still flat.",
        "Plants that hang, or are yellow, red or brown by nature, may look wilted to it without a reference.",
        "It judges the photo as a whole, so one wilted plant among turgid ones may be missed.",
    ),
    download_mb=372,
    loader=_load,
)
