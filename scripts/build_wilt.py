"""Rebuild the arrays of the ready-made model `wilt`, in place.

pip install transformers sentencepiece
python scripts/build_wilt.py

It downloads SigLIP with its text tower, and needs no photos.
docs/methods.md describes the method. benchmarks/wilt.py scores it.
"""

import numpy as np
from safetensors.numpy import save_file

from turgor.core.vectors import unit
from turgor.methods.backbones import SIGLIP_BASE
from turgor.methods.wilt import ARRAYS

WILTED = ("wilted", "wilting", "withered", "collapsed", "dried out")
TURGID = ("healthy", "fresh", "green", "vigorous")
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


def main() -> None:
    wilted = embed_texts([phrase.format(word) for phrase in PHRASES for word in WILTED])
    turgid = embed_texts([phrase.format(word) for phrase in PHRASES for word in TURGID])
    # Cosines differ by hundredths.
    direction = 100 * (wilted.mean(axis=0) - turgid.mean(axis=0))
    # Half precision, since they only need to tell one subject from another.
    plants = embed_texts(listed(PLANTS)).astype(np.float16)
    others = embed_texts(listed(OTHERS)).astype(np.float16)
    arrays = {"direction": direction, "plants": plants, "others": others}
    save_file(arrays, ARRAYS)


if __name__ == "__main__":
    main()
