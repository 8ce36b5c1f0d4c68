import pickle
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import turgor
from turgor.core.errors import InputError
from turgor.io.tables import write
from turgor.model.streaming.output import write_pieces

NAMES = ["007", "1.10", "5-27", "=1+1", "pêcher 桃", "1e5", "TRUE", "http://a.test"]


def cells(path):
    return list(openpyxl.load_workbook(path).active.values)


def test_cells_keep_their_types_across_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "_BLOCK_CELLS", 6)
    values = np.array([0.1, np.nan] * 4, np.float32)
    write.write_table(pd.DataFrame({"plant": NAMES, 400: values, "seen": True}), path := tmp_path / "a.XLSX")
    assert cells(path) == [("plant", "400", "seen"), *zip(NAMES, [0.1, None] * 4, [True] * 8, strict=True)]


def test_only_columns_of_names_or_words_are_formatted_as_text(tmp_path):
    frame = pd.DataFrame({"plant": ["007", "12"], "remark": ["5-27", ""], "weight": ["1.5", "dead"], "p": [0.1, 0.2]})
    write.write_table(frame, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.number_format for cell in sheet[2]] == ["@", "@", "General", "General"]


def test_no_heading_is_lost(tmp_path):
    frame = pd.DataFrame([[1.0, -np.inf, None]], columns=["a", "a", "=b"])
    write.write_table(frame, path := tmp_path / "a.xlsx")
    assert cells(path) == [("a", "a_2", "=b"), (1, "-inf", None)]
    write.write_table(frame.head(0), path)
    assert cells(path) == [("a", "a_2", "=b")]


@pytest.mark.parametrize("rows", [1, 50_000])
@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_a_full_disk_leaves_the_earlier_workbook(tmp_path, rows):
    import resource

    (path := tmp_path / "a.xlsx").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(InputError, match="Can't write"):
            write.write_table(pd.DataFrame({"value": np.arange(rows) / 7}), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_table_over_the_limit_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "_SHEET_ROWS", 8)
    with pytest.raises(InputError, match="Write it as CSV"):
        write.write_table(pd.DataFrame({"plant": NAMES}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["predict", "watch"])
def test_commands_write_workbooks(command, cli, leaf_model, leaves, tmp_path, monkeypatch):
    (folder := tmp_path / "scans").mkdir()
    leaves.dry[:8].assign(plant=NAMES).to_csv(folder / "a.csv", index=False)
    if command == "predict":
        assert cli("predict", leaf_model, folder / "a.csv", "-o", tmp_path / "out.xlsx").code == 0
    else:
        monkeypatch.setattr("turgor.steps.watch.folder.POLL_S", 0)
        turgor.watch(leaf_model, folder, output=tmp_path / "out.xlsx", show=lambda update: update is None)
    header, *rows = cells(tmp_path / "out.xlsx")
    assert all(row[header.index("p_early_drought")] > 0.95 for row in rows) and len(rows) == 8
    assert command == "watch" or [row[header.index("plant")] for row in rows] == NAMES


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.slow
def test_libreoffice_shows_the_pages_export_as_it_was_typed(serve, leaf_model, leaves, tmp_path):
    client = serve(leaf_model)
    client.post("/api/readings", files={"files": ("a.csv", leaves.dry[:8].assign(plant=NAMES).to_csv(index=False))})
    for name in ("plants", "readings"):
        (tmp_path / f"{name}.xlsx").write_bytes(client.get(f"/api/export/{name}.xlsx").content)
    profile, as_utf8 = (tmp_path / "profile").as_uri(), "csv:Text - txt - csv (StarCalc):44,34,76"
    command = ["soffice", f"-env:UserInstallation={profile}", "--headless", "--convert-to", as_utf8]
    subprocess.run([*command, "plants.xlsx", "readings.xlsx"], cwd=tmp_path, check=True, capture_output=True)
    for name in ("plants", "readings"):
        shown = pd.read_csv(tmp_path / f"{name}.csv", dtype={"plant": str})
        assert sorted(shown.plant) == sorted(NAMES) and shown.p_early_drought.min() > 0.95


def test_a_table_over_the_limit_is_refused_before_any_cell_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "MAX_CELLS", 50)
    monkeypatch.setattr(write, "write_workbook", lambda *_: pytest.fail("began to write"))
    piece = pd.DataFrame({"plant": NAMES, "value": 1.0})
    with pytest.raises(InputError, match="50 cells"):
        write.write_table(pd.concat([piece] * 4), tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="50 cells"):
        write_pieces(pieces := iter([piece] * 9), tmp_path / "a.xlsx")
    assert len(list(pieces)) == 5


@pytest.mark.parametrize(
    ("heading", "cells", "stored"),
    [
        ("weight", ["1.50", "-2", "1.2e-05", "dead", ""], [1.5, -2, 1.2e-05, "dead", None]),
        ("weight", ["0,5", "12"], [0.5, 12]),
        ("weight", ["950", "1,650"], ["950", "1,650"]),
        ("day", ["0", "2.5", "2024-07-15"], [0, 2.5, "2024-07-15"]),
        ("plant", ["007", "1.10", "12", "5-27"], ["007", "1.10", 12, "5-27"]),
        ("Pflanze", ["1.1", "1.10"], ["1.1", "1.10"]),
        ("barcode", ["1234567890123456", "1E5", "+49"], ["1234567890123456", "1E5", "+49"]),
    ],
)
def test_the_users_numbers_are_stored_as_numbers_and_names_as_text(tmp_path, heading, cells, stored):
    write.write_table(pd.DataFrame({heading: cells, "a": 1.0}), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"][1:]] == stored


def test_writing_leaves_an_unpickled_frame_as_it_was(tmp_path):
    with pd.option_context("mode.string_storage", "python"):
        frame = pickle.loads(pickle.dumps(pd.DataFrame({"weight": ["1.5", "dead"]})))
        write.write_table(frame, tmp_path / "a.xlsx")
    assert frame.weight.tolist() == ["1.5", "dead"]
