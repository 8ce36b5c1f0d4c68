import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from turgor.core.errors import InputError
from turgor.core.files import atomic_path, check_outputs


def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(InputError, match="No space"), atomic_path(tmp_path / "out") as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_killed_writer_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out").write_text("earlier")
    script = "import os\nfrom turgor.core.files import atomic_path\n"
    script += "with atomic_path('out') as draft:\n draft.write_text('half')\n os._exit(9)"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert (tmp_path / "out").read_text() == "earlier"


def test_two_writers_do_not_mix(tmp_path):
    with atomic_path(tmp_path / "out") as first, atomic_path(tmp_path / "out") as second:
        first.write_text("first")
        second.write_text("second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [(["link"], "also an input"), (["a", "a"], "two outputs"), (["no/a"], "no folder"), (["."], "is a folder")],
)
def test_outputs_that_would_lose_data_are_refused(tmp_path, outputs, message):
    (tmp_path / "in").write_text("data")
    (tmp_path / "link").hardlink_to(tmp_path / "in")
    with pytest.raises(InputError, match=message):
        check_outputs([tmp_path / name for name in outputs], [tmp_path / "in"])


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    with atomic_path(path) as draft:
        draft.write_text("new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_work_is_kept_when_the_output_is_open_elsewhere(tmp_path, monkeypatch):
    def as_on_windows(draft, path):
        raise PermissionError(errno.EACCES, "Access is denied")

    (tmp_path / "out.xlsx").write_text("earlier")
    (tmp_path / "out-2.xlsx").write_text("another")
    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match=r"Excel.*out-3\.xlsx"), atomic_path(tmp_path / "out.xlsx") as draft:
        draft.write_text("new")
    contents = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert contents == {"out.xlsx": "earlier", "out-2.xlsx": "another", "out-3.xlsx": "new"}


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [["models"], ["models", "--json"], ["--version"]])
def test_output_on_a_full_disk_is_one_plain_error(arguments, unbuffered):
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(
            [sys.executable, "-m", "turgor", *arguments],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    assert run.returncode == 2
    assert run.stderr.startswith("Error: ") and "No space" in run.stderr and run.stderr.count("\n") == 1
