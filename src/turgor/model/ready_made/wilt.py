"""`wilt`: how wilted the plant in an ordinary photo is. methods/wilt.py puts it together."""

from turgor.model.ready_made.registry import ReadyMade, Score, Source

RECORD = ReadyMade(
    name="wilt",
    kind="photos",
    predicts="whether a plant of any crop is visibly wilted",
    made_from=(
        Source(
            "The image-text model SigLIP (google/siglip-base-patch16-224), with no further training",
            "Zhai et al. 2023, arXiv:2303.15343",
            "Apache-2.0",
            "its model card on huggingface.co",
        ),
        Source(
            "1,252 field photos of soybean with experts' wilt scores, for the calibration only",
            "Banerjee et al., doi:10.5281/zenodo.8256382",
            "CC BY 4.0",
            "second-hand reports of that Zenodo record",
        ),
    ),
    scores=(
        Score("AUC", 0.87, "hydroponic plants, which guided nothing"),
        Score("wrong among decided", 0.10, "the same, of which it decided 55%"),
        Score("AUC", 0.93, "soybean, which guided the choice of sentences and sets the chances"),
        Score("AUC", 0.86, "potato from a drone, which guided the choice of sentences"),
    ),
    limits=(
        "It sees visible wilt, not early stress: a plant can be short of water long before it droops.",
        "On plants that guided nothing, it decided about half of the photos, and a tenth of those wrongly.",
        "Disease, heat, frost, age and waterlogging wilt or brown leaves too, and it can't tell these from drought.",
        "Its chances are calibrated on soybean. It ranks the plants of another crop better than it draws the line "
        "between them, which `turgor adapt` mends from ten labelled photos.",
        "Plants that hang, or are yellow, red or brown by nature, may look wilted to it.",
        "It judges the photo as a whole, so one wilted plant among turgid ones may be missed.",
    ),
    download_mb=372,
    loader="turgor.methods.wilt:load",
)
