"""SigLIP's image tower (Zhai et al. 2023), whose weights come under the names of the transformers library."""

import numpy as np

from turgor.model.builder import Weights

PREFIX = "vision_model."
_RENAMED = {
    PREFIX: "",
    "embeddings.patch_embedding": "patch_embed.proj",
    "encoder.layers": "blocks",
    "layer_norm": "norm",
    "post_layernorm": "norm",
    "layernorm": "norm",
    "self_attn": "attn",
    "head.attention": "attn_pool",
    "head.": "attn_pool.",
    "out_proj": "proj",
    "probe": "latent",
}


def with_timm_names(tower: Weights) -> Weights:
    weights = {}
    for name, values in tower.items():
        for old, new in _RENAMED.items():
            name = name.replace(old, new)
        weights[name] = values
    weights["pos_embed"] = weights.pop("embeddings.position_embedding.weight")[None]
    for name in [name for name in weights if ".q_proj." in name]:
        parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        weights[name.replace("q_proj", "qkv")] = np.concatenate(parts)
    for part in ("weight", "bias"):
        joined = weights.pop(f"attn_pool.in_proj_{part}")
        weights[f"attn_pool.q.{part}"], weights[f"attn_pool.kv.{part}"] = np.split(joined, [len(joined) // 3])
    return weights
