import numpy as np
import pandas as pd
import pytest
from field_fixtures import wilt_pixels
from PIL import Image


@pytest.fixture
def photos(tmp_path):
    """photos("folder", {"name": score}, column=[...]) writes them, and gives their table. None is a black photo."""
    rng = np.random.default_rng(0)

    def write(folder, scores, **columns):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name, score in scores.items():
            Image.fromarray(wilt_pixels(score, rng)).save(tmp_path / folder / f"{name}.png")
        return pd.DataFrame({"file": [str(tmp_path / folder / f"{name}.png") for name in scores], **columns})

    return write
