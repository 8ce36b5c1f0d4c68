"""Several Samples as one."""

from collections.abc import Sequence

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.io.tables.stack import stack_tables


def combine(parts: Sequence[Samples], known_columns: Sequence[str] = ()) -> Samples:
    if len({part.kind for part in parts}) > 1:
        raise InputError("The data holds both spectra and photos. Give one kind at a time.")
    inputs = parts[0].modality.stack([part.inputs for part in parts], ["".join(part.ids[:1]) for part in parts])
    ids = tuple(name for part in parts for name in part.ids)
    skipped = tuple(skip for part in parts for skip in part.skipped)
    return Samples(ids, inputs, stack_tables([part.columns for part in parts], known_columns), skipped)
