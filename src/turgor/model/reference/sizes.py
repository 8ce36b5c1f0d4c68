"""Rectangles in pixels show the same plants in the data and in its reference only if the photos are of one size."""

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Samples
from turgor.io.cutting import SharedRegion
from turgor.model.reference.reference import Rectangle, Reference


def shared_rectangles(samples: Samples) -> dict[Rectangle, str]:
    """Those that hold for every photo, each with the id of the first input that it was cut from."""
    rectangles: dict[Rectangle, str] = {}
    if isinstance(samples.inputs, Photos):
        for name, photo in zip(samples.ids, samples.inputs.sources, strict=True):
            if isinstance(photo, SharedRegion):
                rectangles.setdefault((photo.box, photo.size), name)
    return rectangles


def require_size_of_reference(reference: Reference | None, samples: Samples) -> None:
    if reference is None or not reference.rectangles:
        return
    reference_sizes = dict(reference.rectangles)
    for (box, size), name in shared_rectangles(samples).items():
        reference_size = reference_sizes.get(box, size)
        if size != reference_size:
            raise InputError(
                f"{name} is from a photo of {size[0]} by {size[1]} pixels and the reference's have "
                f"{reference_size[0]} by {reference_size[1]}, so the same regions can't fit both. "
                "Give photos of one size, or name each row's photo in a column 'file'."
            )
