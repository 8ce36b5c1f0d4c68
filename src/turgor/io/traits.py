"""Keeps a table of several traits in long form from being read as spectra."""

from dataclasses import replace

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.wording import listing
from turgor.design.columns import column_called, column_like
from turgor.design.traits import TRAIT, VALUE, traits_in
from turgor.io.layouts import band_columns
from turgor.io.layouts.headings import WAVELENGTH, columns_headed
from turgor.io.tables.table import Table


def checked_for_traits(table: Table) -> Table:
    """The table, still unread, unless its values are of several traits or their wavelengths can't be told."""
    trait = column_like(table.header, TRAIT)
    if trait is None or not column_like(table.header, VALUE) or band_columns(table.header):
        return table
    if not columns_headed(table.header, WAVELENGTH):
        if column_called(table.header, "label"):
            raise InputError(
                f"{table.name}: traits in long form, as PlantCV writes them. To read its spectra, keep only the rows "
                "of the trait 'wavelength_means', and rename the column 'label' to 'wavelength'."
            )
        return table

    blocks = list(table.whole())
    cells = pd.concat([table.text(block, [table.header.index(trait)])[trait] for block in blocks])
    traits = traits_in(cells)
    if len(traits) > 1:
        raise InputError(
            f"{table.name}: several traits in long form: its column {trait!r} has {listing(traits)}. "
            "Keep only the rows of the one that is reflectance."
        )
    return replace(table, blocks=iter(blocks))
