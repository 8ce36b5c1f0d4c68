"""Rebuild the arrays of the ready-made model `wilt`, in place.

pip install transformers sentencepiece
python scripts/build_wilt.py

It downloads SigLIP with its text tower, and needs the soybean photos at $TURGOR_TEST_DATA.
docs/ready-made.md describes the method. benchmarks/wilt.py scores it.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from turgor.core.samples import Photos
from turgor.core.task import Options
from turgor.core.vectors import unit
from turgor.methods.backbones import SIGLIP_BASE
from turgor.methods.frozen import TWO_BACKBONES
from turgor.methods.wilt import ARRAYS
from turgor.stats.calibration import conformal_quantile

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))
WILTED_FROM = 2
# Far above the usual 90%, since other crops are harder than the one that calibrates it.
COVERAGE = 0.975

OPPOSITES = {
    "wilted": "healthy",
    "wilting": "fresh",
    "drooping": "upright",
    "withered": "lush",
    "dried out": "well-watered",
    "drought-stressed": "vigorous",
    "shrivelled": "green",
    "dying": "thriving",
}
PHRASES = ("a {} plant", "a {} potted plant", "{} leaves", "{} crops", "{} foliage")
PLANTS = """a plant; a potted plant; a potted plant seen from above; a houseplant; a seedling in a pot
seedlings in a tray
leaves; a leaf; green foliage; a wilted plant; a dead houseplant; dry, brown leaves; yellowing leaves; red leaves
a field crop; crop rows; a crop seen from above; plants growing in soil; vegetable plants; plants in a greenhouse
hydroponic plants; lettuce; a maize plant; wheat; a tomato plant; a grapevine; a fruit tree; a shrub; a conifer; herbs
grass; a succulent; a cactus; a fern; a flowering plant; cut flowers in a vase; a hand holding a plant
blurry foliage; a blurry plant"""
OTHERS = """a wall; a floor; a table; a room; an empty shelf; a window; a blank sheet of paper; a plain backdrop
cardboard; a shadow; a metal grid; an empty greenhouse; an empty flower pot; a pot of soil; a bucket; a tray; a hose
bare soil; a ploughed field; sand; gravel; rocks; concrete; wood; bricks; water; the sky; snow; a fence
a landscape; mountains; a waterfall; a beach; a city; a street; a building; a car; a tractor; a machine; a road sign
a person; a face; a hand; a crowd; shoes; clothes; a dog; a cat; an animal; a bird; a frog; a meal; a bottle
a ball; a toy; a tool
furniture; a computer; a circuit board; a book; a document; a screenshot; a chart; a map; a logo; a cartoon
fabric; a carpet; plastic; tiles; green fabric; green plastic; a green wall; a green net; a green object; green paint
an abstract pattern; geometric shapes; random noise; a colour gradient; darkness"""


def embed_texts(subjects: list[str]) -> np.ndarray:
    import torch
    from transformers import AutoTokenizer, SiglipTextModel

    pinned = {"pretrained_model_name_or_path": SIGLIP_BASE.weights.repository, "revision": SIGLIP_BASE.weights.revision}
    texts = [f"a photo of {subject}." for subject in subjects]
    tokens = AutoTokenizer.from_pretrained(**pinned)(texts, padding="max_length", max_length=64, return_tensors="pt")
    with torch.no_grad():
        return unit(
            SiglipTextModel.from_pretrained(**pinned, use_kernels=False)(tokens.input_ids).pooler_output.numpy()
        )


def listed(subjects: str) -> list[str]:
    return subjects.replace("\n", "; ").split("; ")


def soybean() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each photo with a plot: its embedding, whether it is wilted, and that plot."""
    table = pd.read_csv(DATA / "soybean" / "labels.csv").dropna()
    features = TWO_BACKBONES.encode(Photos(tuple(DATA / "soybean" / file for file in table["file"])), Options())
    return features[:, -SIGLIP_BASE.output_width :], table["wilt"].to_numpy() >= WILTED_FROM, table["plot"].to_numpy()


def calibration(scores: np.ndarray, wilted: np.ndarray, plots: np.ndarray) -> dict[str, np.ndarray]:
    """The log odds of wilt as a line in the score, and the chance below which each class is ruled out."""
    logistic = LogisticRegression(C=np.inf, class_weight="balanced").fit(scores[:, None] / scores.std(), wilted)
    chances = logistic.predict_proba(scores[:, None] / scores.std())
    floors = [-conformal_quantile(-chances[wilted == c, c], plots[wilted == c], COVERAGE) for c in (0, 1)]
    line = [logistic.coef_[0, 0] / scores.std(), logistic.intercept_[0]]
    return {"line": np.array(line), "floors": np.array(floors)}


def main() -> None:
    wilted, turgid, plants, others = map(
        embed_texts,
        (
            [phrase.format(word) for phrase in PHRASES for word in OPPOSITES],
            [phrase.format(word) for phrase in PHRASES for word in OPPOSITES.values()],
            listed(PLANTS),
            listed(OTHERS),
        ),
    )
    direction, (embeddings, *labels) = (wilted - turgid).mean(axis=0), soybean()
    subjects = {"plants": plants.astype(np.float16), "others": others.astype(np.float16)}
    save_file({"direction": direction} | subjects | calibration(embeddings @ direction, *labels), ARRAYS)


if __name__ == "__main__":
    main()
