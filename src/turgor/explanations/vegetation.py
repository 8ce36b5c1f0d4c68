"""Whether the evidence lies on the plant or on what is around it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from turgor.core.finding import Finding
from turgor.photos.quality import vegetation_mask

_MARGIN = 0.1


@dataclass(frozen=True)
class Vegetation:
    evidence: float
    """The share of the evidence for the prediction that lies on vegetation."""
    area: float
    """The share of the photo that is vegetation: what `evidence` would be if it were spread evenly."""

    def __str__(self) -> str:
        return f"{self.evidence:.0%} of the evidence lies on vegetation, which fills {self.area:.0%} of the picture"

    @property
    def leans_on_background(self) -> bool:
        """The background has clearly more than its share, or most of the evidence and no less than its share."""
        return self.evidence < max(self.area - _MARGIN, min(self.area, 0.5))


def on_vegetation(pixels: np.ndarray, evidence: np.ndarray) -> Vegetation:
    mask, support = vegetation_mask(pixels), evidence.clip(0)
    return Vegetation(float(np.average(mask, weights=support if support.any() else None)), float(mask.mean()))


def pooled(photos: Sequence[Vegetation]) -> Vegetation:
    return Vegetation(*np.mean([(each.evidence, each.area) for each in photos], axis=0).tolist())


def background_findings(photos: Sequence[Vegetation]) -> tuple[Finding, ...]:
    shares = pooled(photos)
    if not shares.leans_on_background:
        return ()
    counted = f"{len(photos)} photos" if len(photos) > 1 else "the one photo"
    message = f"The model leans on the background: in {counted} examined, {shares}."
    remedy = (
        "Look at the maps, since brown or red leaves count as background too. If soil, pots or labels differ "
        "between the classes, crop to the plant, or photograph every class in the same places."
    )
    return (Finding("background", "warning", message, remedy, asdict(shares) | {"photos": len(photos)}),)
