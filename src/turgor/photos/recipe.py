"""The one way that a photo becomes a network's input, in training, prediction, video and the web page."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from turgor.core.modality import Kind
from turgor.core.samples import Photo


@dataclass(frozen=True)
class PhotoRecipe:
    """Upright and squeezed to a square, so that no part is cut off. Each graph normalises the colours itself."""

    kind: ClassVar[Kind] = "photos"
    size_px: int
    bicubic: bool = False
    """For a network that was pretrained on photos resampled so. It is sharper than the usual bilinear."""

    def prepare(self, photo: Photo) -> np.ndarray:
        """uint8 pixels of shape (size, size, 3). Raises InputError if the photo can't be read."""
        # Every model's manifest names this class, and one for spectra needs no decoder.
        from PIL import Image

        from turgor.photos.decode import decode

        if self.bicubic:
            # A JPEG that is decoded at a fraction of its size has been averaged already, so leave room to resample.
            image = decode(photo, 2 * self.size_px)
            return np.asarray(image.resize((self.size_px, self.size_px), Image.Resampling.BICUBIC))
        image = decode(photo, self.size_px)
        return np.asarray(image.resize((self.size_px, self.size_px), Image.Resampling.BILINEAR, reducing_gap=2.0))
