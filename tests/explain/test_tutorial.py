import re
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.slow
def test_the_tutorial_runs_and_tells_its_story(data, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
    table = pd.read_csv(data / "crop-drought" / "spectra.csv")
    thinned = [name for name in table if not name.isdigit() or int(name) < 450 or int(name) % 10 == 0]
    table[thinned].to_csv(tmp_path / "crops.csv", index=False)
    monkeypatch.chdir(tmp_path)
    made = {}

    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), made)

    assert repr(made["labels"]).partition(":")[2] in page
    assert made["drought"].findings[0].severity == "serious" and made["model"].validation.metrics["r2"].value > 0.65
    assert set(made["decisions"].decision) == {"check"}
    assert {path.name for path in tmp_path.glob("*.png")} == set(re.findall(r"images/(.*?png)", page))
