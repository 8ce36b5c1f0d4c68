import sys

import pytest

from turgor.core import progress
from turgor.core.progress import Cancelled, Progress, note, reporting, track


def test_a_callback_hears_of_each_item_and_replaces_the_bar(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_EVERY_S", 0)
    heard = []
    with reporting(heard.append), reporting():
        assert list(track("ab", "Folds")) == ["a", "b"]
    assert heard == [Progress("Folds", done, 2) for done in range(3)]
    assert capsys.readouterr().err == ""
    assert list(track("ab", "Folds")) == ["a", "b"]
    assert len(heard) == 3 and "Folds" in capsys.readouterr().err


def test_a_callback_cancels():
    def stop(now):
        if now.done == 2:
            raise Cancelled

    done = []
    with pytest.raises(Cancelled), reporting(stop):
        done.extend(track(range(9), "Photos"))
    assert done == [0, 1]


def test_a_note_is_given_once_in_each_job(caplog):
    for _ in range(2):
        with reporting():
            note("Left out a row.")
            with reporting():
                note("Left out a row.")
    assert caplog.messages == ["Left out a row."] * 2


def test_a_note_in_a_quick_loop_draws_no_bar(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_EVERY_S", float("inf"))
    for _ in track("ab", "Files"):
        progress.Bar.write("Note", file=sys.stderr)
    assert capsys.readouterr().err == "Note\nNote\n"
