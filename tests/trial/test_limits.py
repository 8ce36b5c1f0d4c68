import numpy as np
import pandas as pd
import pytest

import turgor

ROW = np.arange(2400)


@pytest.mark.parametrize(
    ("columns", "options", "limit"),
    [
        ({"day": ROW, "treatment": ROW % 2}, {"control": "0"}, "2,400 plants on 2,400 days"),
        ({"treatment": ROW // 2}, {"control": "0"}, "1,200 groups"),
        ({"treatment": ROW % 2, "site": ROW // 4}, {"control": "0", "within": "site"}, "1,200 groups"),
    ],
)
def test_a_trial_past_a_limit_is_refused(columns, options, limit):
    table = pd.DataFrame({"plant": [f"P{row}" for row in ROW], "day": 1, "y": np.sin(ROW)} | columns)
    with pytest.raises(turgor.InputError, match=limit):
        turgor.trial(table, value="y", **options)
