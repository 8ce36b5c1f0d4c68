"""The way to all that differs between spectra and photos."""

from turgor.core.modality import Kind, Modality


def modality_of(kind: Kind) -> Modality:
    """Each is imported on first use, so that scoring a spectrum loads no photo decoder."""
    if kind == "spectra":
        from turgor.spectra import modality as spectra

        return spectra
    from turgor.photos import modality as photos

    return photos
