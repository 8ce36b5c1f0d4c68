"""An explanation as plain JSON values."""

from dataclasses import asdict
from typing import Any

from turgor.explanations.explanation import Explanation
from turgor.explanations.photos import PhotosExplanation
from turgor.explanations.vegetation import pooled
from turgor.spectra.recipe import SpectraRecipe


def as_json(explanation: Explanation) -> dict[str, Any]:
    model, parts = explanation.model, explanation.parts
    found = {"kind": model.kind, "method": model.method, "samples": len(explanation.cases)}
    found |= {"summary": explanation.summary, "findings": [asdict(each) for each in explanation.findings]}
    if isinstance(parts, PhotosExplanation):
        examples = [
            {
                "id": each.photo.id,
                "truth": each.photo.truth,
                "predicted": each.photo.predicted,
                "unfamiliar": each.unfamiliar,
            }
            | {
                name: {"vegetation": asdict(one.vegetation), "deletion": asdict(one.deletion), "grid": one.grid}
                for name, one in (("occlusion", each.occlusion), ("lime", each.lime))
            }
            for each in parts.examples
        ]
        shares = pooled([each.occlusion.vegetation for each in parts.examples])
        return found | {
            "vegetation": asdict(shares),
            "examples": examples,
            "layers": [asdict(view.layer) for view in parts.layers],
        }
    assert isinstance(model.recipe, SpectraRecipe)
    vip = [None] * len(parts.importance) if parts.vip is None else parts.vip.tolist()
    columns = zip(model.recipe.axis.tolist(), model.recipe.bands, parts.importance.tolist(), vip, strict=True)
    return found | {
        "bands": [dict(zip(("band", "name", "importance", "vip"), band, strict=True)) for band in columns],
        "deletion": asdict(parts.deletion),
        "indices": [asdict(each) for each in explanation.indices.scores] if explanation.indices else [],
        "examples": [
            {key: getattr(each, key) for key in ("id", "truth", "predicted", "unfamiliar")}
            | {"evidence": each.evidence.tolist()}
            for each in parts.examples
        ],
    }
