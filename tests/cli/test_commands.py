"""The commands as a whole: their examples, what they import and that they stay off the network."""

import inspect
import re
import shlex
import signal
import subprocess
import sys
import tomllib
from operator import attrgetter
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest
import typer.main

import turgor
from turgor.cli import build_app
from turgor.io.instruments import FORMATS
from turgor.model.decisions.doubts import DoubtCode

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
APP = typer.main.get_command(build_app())
# Runs a command in which importing any of argv[1], or connecting anywhere, is an error.
WATCHED = """
import sys
def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise SystemExit(f"tried {event}")
sys.addaudithook(watch)
from turgor.cli import main
try:
    main(sys.argv[2:])
finally:
    assert not set(sys.argv[1].split(",")) & set(sys.modules)
"""


def leaves(command):
    for child in command.commands.values():
        yield from leaves(child) if hasattr(child, "commands") else [child]


def parse(line):
    """The command that `line` runs, after checking its arguments."""
    command, words = APP, shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("turgor", words)
    return command


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def section(page_name, heading):
    text = (ROOT / "docs" / page_name).read_text(encoding="utf-8")
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def code_words(text):
    return set(re.findall(r"`(\w+)`", text))


def first_column(text):
    """The names in backticks, or the numbers, that start a table's rows."""
    return set(re.findall(r"^\| (?:`|(?=\d))(\w+)", text, re.MULTILINE))


@pytest.mark.parametrize("command", list(leaves(APP)), ids=lambda command: command.name)
def test_help_has_an_example_that_parses(command):
    assert parse(re.search(r"Example: (.*)", command.help)[1]) is command


def test_a_terminated_command_leaves_no_draft(small_trial, tmp_path):
    small_trial.to_csv(tmp_path / "t.csv", index=False)
    script = (
        "import os, signal, turgor.cli\nos.fsync = lambda _: signal.raise_signal(signal.SIGTERM)\nturgor.cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "convert", "t.csv", "-o", "out.csv"], cwd=tmp_path)
    assert done.returncode == 143 and [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_commands_parse_and_its_links_lead_somewhere(page):
    for block in blocks(page, "sh"):
        assert all(map(parse, re.findall(r"^turgor .*", block, re.MULTILINE)))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_python_page_has_every_public_name():
    assert set(turgor.__all__) <= code_words(section("python.md", "All public names"))
    assert set(turgor.estimators.__all__) <= code_words(section("python.md", "scikit-learn"))


@pytest.mark.parametrize("name", [*turgor.__all__, "Model.predict", "Model.decide"])
def test_a_public_function_documents_its_parameters_its_result_and_an_example(name):
    if not inspect.isfunction(function := attrgetter(name)(turgor)):
        assert function.__doc__
        return
    text, signature = inspect.getdoc(function), inspect.signature(function)
    named = re.findall(r"\w+(?=[:,`])", text.partition("Args:")[2].partition("Example:")[0])
    assert set(signature.parameters) - {"self"} <= set(named)
    assert "Returns:" in text or signature.return_annotation is None
    assert "Example:" in text


def test_the_list_of_commands_has_them_all():
    assert first_column(section("commands.md", "The commands")) == set(APP.commands)


def test_the_list_of_exit_codes_has_them_all():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    codes = {"0", str(128 + signal.SIGTERM), *re.findall(r"sys\.exit\((\d+)\)", source)}
    assert first_column(section("commands.md", "Output and exit codes")) == codes


def test_the_list_of_extras_has_them_all():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for_users = set(project["optional-dependencies"]) - {"test", "dev"}
    assert for_users == first_column(section("commands.md", "Installing"))


def test_the_list_of_instruments_has_every_reader():
    assert set(FORMATS) <= code_words(section("data.md", "Instrument files"))


def test_the_list_of_reasons_for_check_has_them_all():
    assert set(get_args(DoubtCode)) <= code_words(section("trust.md", "Every reason for check"))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = subprocess.run([sys.executable, "-c", WATCHED, "torch", "demo"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    return folder / "turgor-demo"


def test_the_demo_leaves_a_template(demo):
    predictions = pd.read_csv(demo / "predictions.csv")
    assert list(predictions["id"]) == list(pd.read_csv(demo / "new-plants.csv")["id"])
    assert set(predictions["prediction"]) == {"normal", "early_drought"}
    model = turgor.load(demo / "model.turgor")
    assert model.validation.metrics["mcc"].value > 0.75 and not model.doubts
    assert "simulated" in (demo / "report.html").read_text(encoding="utf-8")


def test_the_demo_s_readme_gives_the_commands_that_make_its_files(demo, cli, tmp_path, monkeypatch):
    for name in ("spectra.csv", "new-plants.csv", "dry-down.csv"):
        (tmp_path / name).write_bytes((demo / name).read_bytes())
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r" {2}turgor (.+)", (demo / "README.txt").read_text())
    assert [cli(*command.split()).code for command in commands] == [0, 0, 0]
    pd.testing.assert_frame_equal(pd.read_csv("predictions.csv"), pd.read_csv(demo / "predictions.csv"), atol=1e-4)

    def onsets(folder):
        return re.findall(r"\w+ was \w+ by day \d+", (folder / "trial.html").read_text(encoding="utf-8"))

    assert onsets(demo) and onsets(tmp_path) == onsets(demo)
    for page in ("report.html", "trial.html"):
        assert "simulated leaves" in (demo / page).read_text(encoding="utf-8")


def test_predicting_imports_nothing_heavy(demo):
    heavy = "torch,sklearn,scipy,matplotlib,fastapi,dask,onnx,PIL,turgor.cli.train"
    command = [sys.executable, "-c", WATCHED, heavy, "predict", "model.turgor", "new-plants.csv"]
    done = subprocess.run(command, cwd=demo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == (demo / "predictions.csv").read_text(encoding="utf-8-sig")


def test_the_python_guide_runs_without_a_main_guard_under_spawn(demo, tmp_path):
    for name in ("spectra.csv", "new-plants.csv"):
        (tmp_path / name).write_bytes((demo / name).read_bytes())
    spawn = "import multiprocessing\nmultiprocessing.set_start_method('spawn')\n"
    (tmp_path / "guide.py").write_text(spawn + "".join(blocks(ROOT / "docs" / "python.md", "python")))
    done = subprocess.run([sys.executable, "guide.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "early_drought" in done.stdout


def test_the_contributing_guide_s_reader_works(tmp_path, monkeypatch):
    from turgor.io import instruments

    reader = type(sys)("example")
    exec(blocks(ROOT / "CONTRIBUTING.md", "python")[1], vars(reader))
    monkeypatch.setitem(instruments.FORMATS, "acme", reader)
    (tmp_path / "leaf.acme").write_text("ACME spectrometer\n" + "".join(f"{nm} 25\n" for nm in range(400, 900, 10)))
    assert set(turgor.read(tmp_path / "leaf.acme").inputs.values[0]) == {0.25}


def test_a_missing_extra_names_the_line_that_installs_it(cli, small_trial, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    small_trial.to_csv(tmp_path / "t.csv", index=False)
    done = cli("train", tmp_path / "t.csv", "--method", "sp-net", "-o", tmp_path / "m.turgor")
    assert done.code == 2
    assert 'pip install ".[deep]"' in done.err
