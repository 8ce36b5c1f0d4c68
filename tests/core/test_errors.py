import pytest

from turgor.core.errors import with_flags, without_parameters


@pytest.mark.parametrize(
    ("parameter", "flag"),
    [
        ("`plant_pattern=`", "--plant-pattern"),
        ("`date_order='dmy'`", "--date-order dmy"),
        ("`size_px=96`", "--size 96"),
        ("`fresh=True`", "--fresh"),
        ("`validate=False`", "--no-validate"),
    ],
)
def test_the_command_line_names_the_flag(parameter, flag):
    assert with_flags(f"Give {parameter}, or use `turgor adapt`.") == f"Give {flag}, or use `turgor adapt`."


def test_the_page_keeps_the_cause_and_the_advice_that_it_can_follow():
    message = "The date 7/8/21 is ambiguous. Give `date_order='dmy'`. Write dates as 2024-07-31."
    assert without_parameters(message) == "The date 7/8/21 is ambiguous. Write dates as 2024-07-31."
    assert without_parameters("`date_order=` is unknown.") == "date order is unknown."
