"""Tables of several traits in long form: one column names the trait, and another holds every trait's values.

Field Book, PlantCV and R's `pivot_longer` write them. Their values are only ever used one trait at a time.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.core.wording import listing
from turgor.design.choices import Choices
from turgor.design.columns import column_called, column_like, columns_like
from turgor.design.names import name_keys
from turgor.design.plants import find_plant_column
from turgor.design.selection import Selection

TRAIT = ("(trait|observationvariable)s?(name|id|dbid|code|label)?",)
VALUE = ("(trait|observation|observed|measured)?val(ue)?s?|result|reading|measurement|score|mean|estimate|response|y",)
# These may also number replicates or name samples, so their cells must be words that repeat.
_MAYBE_TRAIT = ("(variable|var|param(eter)?|measure(ment)?|metric|index|attribute|phenotype)(name|type)?",)
# R gives these beside `value`. Beside `score` or the like they name plants or genotypes.
_TRAIT_IN_R = ("name|key",)


def refuse_mixed_traits(table: pd.DataFrame, used: Collection[str], design_columns: Collection[str] = ()) -> None:
    """`used` are the columns whose values are to be analysed."""
    column = _column_of_several_traits(table.drop(columns=list(design_columns)), used, _plants(table))
    if column:
        raise _mixed_traits("The table", table[column])


def of_one_trait(sheet: pd.DataFrame, name: str, choices: Choices) -> pd.DataFrame:
    """A sheet's rows of the trait that the user chose. It is chosen before the join, which needs one row a plant."""
    value_columns = columns_like(sheet, VALUE)
    column = _column_of_several_traits(sheet, value_columns, _plants(sheet))
    if column is None or column_called([column], str(choices.plant)):
        return sheet
    conditions = [each.text for each in Selection(choices).conditions if column_called([column], each.column)]
    chosen = sheet.iloc[Selection(replace(choices, where=conditions)).matching_rows(sheet, ())]
    if len(traits_in(chosen[column])) != 1:
        raise _mixed_traits(name, sheet[column])
    return chosen


def traits_in(cells: pd.Series) -> list[str]:
    """Each once, as it is first spelt."""
    spellings = pd.Series(cells.unique(), dtype="str")
    keys = name_keys(spellings)
    return spellings[(keys != "") & ~keys.duplicated()].tolist()


def _plants(table: pd.DataFrame) -> pd.Series | None:
    column = find_plant_column(table) if column_like(table, TRAIT) else None
    return table[column] if column else None


def _column_of_several_traits(table: pd.DataFrame, used: Iterable[str], plants: pd.Series | None) -> str | None:
    used = list(used)
    others = [name for name in table if name not in used]
    uses_value_column = column_like(used, VALUE) is not None
    for column in columns_like(others, TRAIT):
        # A trait that each plant has one of, such as Bt, describes the genotype.
        varies_in_a_plant = plants is not None and (table[column].groupby(plants).nunique() > 1).any()
        if (uses_value_column or (used and varies_in_a_plant)) and len(traits_in(table[column])) > 1:
            return column
    if not uses_value_column:
        return None
    headings: tuple[str, ...] = _MAYBE_TRAIT
    if column_called(used, "value"):
        headings += _TRAIT_IN_R
    for column in columns_like(others, headings):
        traits = traits_in(table[column])
        if 1 < len(traits) <= len(table) / 2 and not all(map(is_number, traits)):
            return column
    return None


def _mixed_traits(name: str, cells: pd.Series) -> InputError:
    traits = traits_in(cells)
    return InputError(
        f"{name} holds several traits in long form: its column {cells.name!r} has {listing(traits)}. "
        f"Choose one, as in `where='{cells.name}={traits[0]}'`, or give each trait a column of its own. "
        "If those are no traits, rename that column."
    )
