import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["field_fixtures", "hub_fixtures", "page_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real public data."""
    folder = Path(os.environ.get("TURGOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real data is absent: set TURGOR_TEST_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TURGOR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@dataclass
class Done:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process: cli("train", path, "-o", model)."""
    from turgor.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Done(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def small_trial():
    """A simulated trial of 24 plants on 3 days, at every 25 nm. Copy it before changing it."""
    from turgor.spectra.simulate import drought_trial

    table = drought_trial(plants=24, days=3)
    return table[[column for column in table if not column.isdigit() or int(column) % 25 == 0]]


@pytest.fixture(scope="session")
def small_model(small_trial):
    import turgor

    return turgor.train(small_trial, method="plsda")
