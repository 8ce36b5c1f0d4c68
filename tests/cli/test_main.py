import gc
from importlib.metadata import version
from threading import Thread

import pytest

import turgor
from turgor import __main__


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("train t.csv --target a --target b -o m.turgor", "--target"),
        ("train t.csv -o a.turgor --output=b.turgor", "--output"),
        ("train t.csv --validate --no-validate -o m.turgor", "--validate"),
        ("label water-potential t.csv --column a --column b", "--column"),
    ],
)
def test_an_option_given_twice_is_refused(cli, line, option):
    done = cli(*line.split())
    assert (done.code, done.err) == (2, f"Error: {option} is given more than once. Give it once.\n")


def test_an_option_that_takes_several_may_be_repeated(cli):
    assert "no such file" in cli("explain", "absent.turgor", "t.csv", "--id", "1", "--id", "2", "--json").err


def test_predict_collects_garbage_again_after_its_imports(cli):
    assert cli("predict", "absent.turgor", "t.csv").code == 2
    assert gc.isenabled()


def test_the_version(cli):
    assert cli("--version").out.strip() == turgor.__version__ == version("turgor")


def test_ctrl_c_at_start_up_is_quiet(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("turgor.cli.build_app", interrupted)
    with pytest.raises(SystemExit) as stop:
        __main__.main()
    assert stop.value.code == 130


def test_a_limit_on_threads_is_named(cli, leaves, tmp_path, monkeypatch):
    def refused(_):
        raise RuntimeError("can't start new thread")

    leaves.dry[:3].to_csv(table := tmp_path / "leaves.csv", index=False)
    monkeypatch.setattr(Thread, "start", refused)
    result = cli("measure", table)
    assert result.code == 2 and "Error: The system allows no more threads" in result.err


@pytest.mark.parametrize(("given", "expected"), [({}, "1"), ({"OPENBLAS_NUM_THREADS": "4"}, "4")])
def test_numpy_gets_one_thread_unless_the_user_says_otherwise(monkeypatch, given, expected):
    environment = dict(given)
    monkeypatch.setattr("os.environ", environment)
    monkeypatch.setattr("turgor.cli.main", lambda: None)
    __main__.main()
    assert environment["OPENBLAS_NUM_THREADS"] == expected
