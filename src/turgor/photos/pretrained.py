"""Pretrained weights, pinned so that a change on the hub can never change a model."""

from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path

from turgor.core.errors import InputError

Colours = tuple[tuple[float, float, float], tuple[float, float, float]]
"""The mean and standard deviation of red, green and blue, from 0 to 1, that a network was pretrained with."""
IMAGENET: Colours = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CENTRED: Colours = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))

_FILE = "model.safetensors"


@dataclass(frozen=True)
class HubWeights:
    """One version of a repository's weights on the Hugging Face hub."""

    repository: str
    revision: str
    sha256: str

    def fetch(self) -> Path:
        """The checked file. The hub is asked only if it isn't in the hub's cache."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        from turgor.core.progress import note

        path = try_to_load_from_cache(self.repository, _FILE, revision=self.revision)
        if not isinstance(path, str):
            note(f"Downloading the pretrained weights {self.repository}. This happens once.")
            try:
                path = hf_hub_download(self.repository, _FILE, revision=self.revision)
            except Exception as error:  # the hub's errors and its HTTP client's share no other base
                raise InputError(
                    f"Can't download the pretrained weights {self.repository} ({type(error).__name__}). Connect to the "
                    "internet once, or copy the folder ~/.cache/huggingface from a computer that has them."
                ) from error
        with Path(path).open("rb") as file:
            if file_digest(file, "sha256").hexdigest() != self.sha256:
                raise InputError(
                    f"The pretrained weights {self.repository} are damaged or have been changed: their checksum is "
                    f"not the one that turgor was tested with. Delete {Path(path).parents[2]}, and train again."
                )
        return Path(path)
