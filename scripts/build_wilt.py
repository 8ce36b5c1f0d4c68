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

DATA = Path(os.environ.get("TURGOR_TEST_DATA", "../shared/data"))
# On the experts' scale of 0 to 4, where wilt starts to show. Photos with this score count for both classes.
BORDERLINE = 2
# Other plants look less lush than a watered canopy of soybean, so it takes more to rule out `turgid`.
COVERAGES = (0.975, 0.9)

WILTED = ("wilted", "wilting", "withered", "dried out", "dying")
TURGID = ("healthy", "fresh", "green", "lush")
PHRASES = ("{} leaves", "{} foliage", "a {} potted plant")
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
    text_tower = SiglipTextModel.from_pretrained(**pinned, use_kernels=False)
    with torch.no_grad():
        return unit(text_tower(tokens.input_ids).pooler_output.numpy())


def listed(subjects: str) -> list[str]:
    return subjects.replace("\n", "; ").split("; ")


def soybean() -> tuple[pd.DataFrame, np.ndarray]:
    """The photos that have a plot, and their embeddings."""
    table = pd.read_csv(DATA / "soybean" / "labels.csv").dropna()
    features = TWO_BACKBONES.encode(Photos(tuple(DATA / "soybean" / file for file in table["file"])), Options())
    return table, features[:, -SIGLIP_BASE.output_width :]


def calibration(scores: np.ndarray, experts: np.ndarray) -> dict[str, np.ndarray]:
    """The log odds of wilt as a line in the score, and the chance below which each class is ruled out."""
    classes = [each[:, None] / scores.std() for each in (scores[experts <= BORDERLINE], scores[experts >= BORDERLINE])]
    codes = np.repeat([0, 1], list(map(len, classes)))
    logistic = LogisticRegression(C=np.inf, class_weight="balanced").fit(np.concatenate(classes), codes)
    floors = [np.quantile(logistic.predict_proba(classes[code])[:, code], 1 - COVERAGES[code]) for code in (0, 1)]
    return {"line": np.array([logistic.coef_[0, 0] / scores.std(), logistic.intercept_[0]]), "floors": np.array(floors)}


def main() -> None:
    wilted = embed_texts([phrase.format(word) for phrase in PHRASES for word in WILTED])
    turgid = embed_texts([phrase.format(word) for phrase in PHRASES for word in TURGID])
    direction = wilted.mean(axis=0) - turgid.mean(axis=0)
    table, embeddings = soybean()
    # Half precision, since they only need to tell one subject from another.
    plants = embed_texts(listed(PLANTS)).astype(np.float16)
    others = embed_texts(listed(OTHERS)).astype(np.float16)
    arrays = {"direction": direction, "plants": plants, "others": others}
    save_file(arrays | calibration(embeddings @ direction, table["wilt"].to_numpy()), ARRAYS)


if __name__ == "__main__":
    main()
