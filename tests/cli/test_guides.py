"""The walk-throughs, run as they are written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
# These run until they are stopped. benchmarks/doc_examples.py runs them.
ENDLESS = ("turgor serve", "turgor watch")


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def without_decimals(text):
    """Scores differ a little between machines. Counts, dates and words must match."""
    return " ".join(re.sub(r"-?\d+\.\d+|\d+%", "#", text).split())


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Run a page's commands in order. Each must succeed, and print what the page quotes under it."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        program, *arguments = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, ROOT / arguments[0], *arguments[1:]], check=True)
        elif program == "cd":
            os.chdir(arguments[0])
        else:
            done = cli(*arguments)
            assert done.code == 0, done.err
            return done.out + done.err
        return ""

    def follow_page(name):
        for commands, quoted in re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", page(name), re.DOTALL):
            if not commands.startswith(ENDLESS):
                printed = without_decimals("".join(run(line) for line in commands.splitlines()))
                for line in quoted.splitlines():
                    assert without_decimals(line) in printed

    return follow_page


def decisions_on(name):
    return dict(re.findall(r"^\| (\S+) \| (irrigate|wait|check) \|", page(name), re.MULTILINE))


@pytest.mark.slow
def test_the_grower_gets_the_list_that_is_shown(follow):
    follow("grower.md")
    assert pd.read_csv("list.csv", index_col="id")["decision"].to_dict() == decisions_on("grower.md")
    last_wilt = pd.read_csv("measures.csv").groupby("plant")["wilt"].last()
    assert list(last_wilt.index[last_wilt > 0.5]) == ["middle"]


@pytest.mark.slow
def test_the_physiologist_gets_the_onset_figure(follow):
    follow("physiologist.md")
    assert 'alt="Leaf water (g/m²)"' in Path("trial.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_breeder_gets_the_figure_against_the_controls(follow):
    follow("breeder.md")
    assert "against the controls" in Path("ranking.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_model_of_one_s_own_gives_the_decisions_that_are_shown(follow):
    follow("own-model.md")
    assert pd.read_csv("decisions.csv", index_col="plant")["decision"].to_dict() == decisions_on("own-model.md")
