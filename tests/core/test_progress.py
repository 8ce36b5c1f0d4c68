import io

from turgor.core import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_nested_loops_share_a_line_and_erase_it(monkeypatch):
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    monkeypatch.setattr(progress, "_QUIET_S", 0)
    seen = [(fold, epoch) for fold in progress.track("ab", "Folds") for epoch in progress.track("xy", "Epochs")]
    lines = terminal.getvalue().split("\r\033[K")
    assert len(seen) == 4 and lines[-1] == ""
    assert any(line.startswith("Folds: 1 of 2") and "; Epochs: 1 of 2" in line for line in lines)
