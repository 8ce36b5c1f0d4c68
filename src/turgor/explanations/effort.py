"""How many predictions an explanation of photos may take. It goes by the method, not the clock, so that it repeats."""

from dataclasses import dataclass

from turgor.model.model import Model


@dataclass(frozen=True)
class Effort:
    occlusion_cells: int
    lime_side: int
    lime_trials: int
    deletion_trials: int
    examples: int
    """Photos that get maps."""
    points: int
    """Photos in the t-SNE maps."""


_QUICK_METHODS = ("fast", "mobilenetv2", "shufflenet", "squeezenet")
_THOROUGH = Effort(occlusion_cells=10, lime_side=6, lime_trials=140, deletion_trials=4, examples=6, points=300)
_SPARING = Effort(occlusion_cells=6, lime_side=4, lime_trials=48, deletion_trials=2, examples=4, points=150)


def effort_for(model: Model) -> Effort:
    return _THOROUGH if model.method in _QUICK_METHODS else _SPARING
