import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from turgor.core.errors import InputError
from turgor.io import input_files, read, read_chunks

LEAF = np.array([0.05, 0.12, 0.06, 0.45, 0.44])
BANDS = ["450", "550", "650", "800", "950"]


def photo(path, taken=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if taken:
        exif.get_ifd(0x8769)[0x9003] = taken
    Image.new("RGB", (8, 8), "green").save(path, exif=exif)


def table(path, rows, scale=1, **columns):
    values = np.outer(np.linspace(0.8, 1.2, rows), LEAF) * scale
    pd.DataFrame(values, columns=BANDS).assign(**columns).to_csv(path, index=False)
    return path


def test_arrays_frames_and_samples():
    samples = read(np.array([LEAF, LEAF]))
    assert (samples.ids, samples.inputs.bands, samples.columns.shape) == (
        ("1", "2"),
        ("x1", "x2", "x3", "x4", "x5"),
        (2, 0),
    )
    assert read(samples) is samples
    turned = read(LEAF[::-1] * 100, wavelengths_nm=[950, 800, 650, 550, 450]).inputs
    np.testing.assert_allclose(turned.values, [LEAF], rtol=1e-6)
    frame = pd.DataFrame([LEAF], columns=map(int, BANDS), index=pd.Index(["P1"], name="plant")).assign(pot=7.0, y=None)
    assert read(frame).columns.to_dict("records") == [{"plant": "P1", "pot": "7", "y": ""}]
    with pytest.raises(InputError, match="5 bands"):
        read(LEAF, wavelengths_nm=[500, 600, 700])


def test_each_table_has_its_own_units_and_columns(tmp_path):
    samples = read([table(tmp_path / "a.csv", 2, Plant="P1"), table(tmp_path / "b.csv", 2, 100, plant="P2", day=3)])
    np.testing.assert_allclose(samples.inputs.values[:2], samples.inputs.values[2:], rtol=1e-6)
    assert samples.ids == ("a.csv:1", "a.csv:2", "b.csv:1", "b.csv:2")
    assert samples.columns.to_dict("list") == {"Plant": ["P1", "P1", "P2", "P2"], "day": ["", "", "3", "3"]}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_chunks_are_the_rows_of_read(tmp_path, suffix):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    frame = pd.read_csv(table(tmp_path / "long.csv", 10_500, 100, plant="P1"))
    frame.loc[10_000:, BANDS] = LEAF  # Very dark leaves in percent, which on their own would pass for fractions.
    paths = [tmp_path / f"long{suffix}", table(tmp_path / "short.csv", 3, day=3)]
    frame.to_csv(paths[0], index=False) if suffix == ".csv" else frame.to_parquet(paths[0], row_group_size=4000)
    whole, chunks = read(paths), list(read_chunks(paths, rows=4000))
    assert [len(chunk) for chunk in chunks] == [4000, 4000, 2503]
    assert sum((chunk.ids for chunk in chunks), ()) == whole.ids
    np.testing.assert_array_equal(np.vstack([chunk.inputs.values for chunk in chunks]), whole.inputs.values)
    np.testing.assert_allclose(whole.inputs.values[10_499], LEAF / 100, rtol=1e-6)
    pd.testing.assert_frame_equal(pd.concat([chunk.columns for chunk in chunks], ignore_index=True), whole.columns)


def test_a_file_skipped_after_the_last_row_is_in_a_chunk(tmp_path):
    table(tmp_path / "a.csv", 4)
    (tmp_path / "z.asd").write_bytes(b"as7")
    assert [[name for name, _ in chunk.skipped] for chunk in read_chunks(tmp_path, rows=2)] == [[], ["z.asd"]]


def test_a_damaged_table_that_was_named_is_never_skipped(tmp_path):
    pytest.importorskip("pyarrow")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match="can't be read"):
        read(tmp_path / "cut.parquet", table(tmp_path / "whole.csv", 3))


def test_parquet_without_its_extra_is_refused_before_any_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("turgor.core.errors.find_spec", lambda name: None)
    table(tmp_path / "a.csv", 5)
    (tmp_path / "z.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"(?s)z\.parquet.*\.\[parquet\]"):
        next(read_chunks(tmp_path, rows=2))


def test_a_phones_folder(tmp_path, caplog):
    folder = tmp_path / "pêcher 桃"
    photo(folder / "wet/deep/IMG_2.JPG", "2024:07:31 09:30:05")
    photo(folder / "dry/a.png")
    photo(folder / ".ipynb_checkpoints/a.jpg")
    for name in ("dry/clip.MOV", ".DS_Store", "dry/._a.png"):
        (folder / name).write_bytes(b"\0")
    (folder / "dry/again").symlink_to(folder)
    samples = read(folder)
    assert samples.ids == ("dry/a.png", "wet/deep/IMG_2.JPG")
    assert samples.columns.to_dict("list") == {"folder": ["dry", "wet"], "datetime": ["", "2024-07-31T09:30:05"]}
    assert [name for name, _ in samples.skipped] == ["dry/clip.MOV"]
    assert "dry/clip.MOV" in caplog.text


def test_folders_side_by_side_are_classes(tmp_path):
    for name in ("wet", "dry"):
        photo(tmp_path / name / "1.jpg")
    samples = read(tmp_path / "wet", tmp_path / "dry")
    assert samples.columns["folder"].tolist() == ["wet", "dry"]
    assert len(set(samples.ids)) == 2


@pytest.mark.parametrize(
    "files",
    ["wet/1 dry/more/1", "wet/P1/1 dry/P2/1", "wet/2024-07-01/1 dry/2024-07-01/1", "june/wet/1 july/dry/1 july/wet/1"],
)
def test_classes_are_found_among_further_folders(tmp_path, files):
    for name in files.split():
        photo(tmp_path / f"{name}.jpg")
    samples = read(*tmp_path.iterdir())
    expected = ["wet" if "wet" in path.parts else "dry" for path in samples.inputs.sources]
    assert samples.columns["folder"].tolist() == expected


def test_a_table_may_name_its_photos_in_another_letter_case(tmp_path):
    paths = tuple(tmp_path / name for name in ("IMG_1.JPG", "img_2.jpg", "IMG_3.JPG"))
    for path in paths:
        photo(path)
    (tmp_path / "labels.csv").write_text("file\nimg_1.jpg\nimg_2.jpg\nIMG_3.jpg\n")
    assert all(map(Path.samefile, read(tmp_path / "labels.csv").inputs.sources, paths))


def test_a_table_of_photos_keeps_missing_ones(tmp_path):
    photo(tmp_path / "images/a.jpg")
    (tmp_path / "labels.csv").write_text("File,plant\nimages\\a.jpg,007\nimages/gone.jpg,NA\n")
    samples = read(tmp_path / "labels.csv")
    assert samples.inputs.sources == (tmp_path / "images/a.jpg", tmp_path / "images/gone.jpg")
    assert samples.columns["plant"].tolist() == ["007", "NA"]
    assert input_files(tmp_path / "labels.csv") == [tmp_path / "labels.csv", *samples.inputs.sources]


def test_a_table_of_instrument_files(data, tmp_path):
    shutil.copy(data / "instruments/sed/percent.sed", tmp_path)
    (tmp_path / "labels.csv").write_text("file,plant\npercent.sed,P1\ngone.sed,P2\n")
    samples = read(tmp_path / "labels.csv")
    assert samples.columns[["plant", "datetime"]].to_numpy().tolist() == [["P1", "2012-10-03T12:05:44"]]
    assert [name for name, _ in samples.skipped] == ["gone.sed"]


def test_a_picture_beside_spectra_is_skipped(tmp_path):
    photo(tmp_path / "bench.jpg")
    table(tmp_path / "spectra.csv", 5)
    assert (read(tmp_path).kind, len(read(tmp_path).skipped)) == ("spectra", 1)
    with pytest.raises(InputError, match="both spectra and photos"):
        read(tmp_path / "bench.jpg", tmp_path / "spectra.csv")


def test_a_video_is_sent_to_watch(tmp_path):
    (tmp_path / "IMG_1.MOV").write_bytes(b"\0\0\0\x14ftypqt  ")
    with pytest.raises(InputError, match="turgor watch"):
        read(tmp_path / "IMG_1.MOV")


def test_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="Found no spectra or photos"):
        read(tmp_path)


def test_real_photos_have_their_capture_time(data):
    listed = pd.read_csv(data / "soybean/labels.csv")[:20]
    assert read([data / "soybean" / name for name in listed["file"]]).columns["datetime"].equals(listed["datetime"])


@pytest.mark.slow
def test_reading_a_table_imports_nothing_heavy(tmp_path):
    script = "import sys, turgor.io as s; list(s.read_chunks(sys.argv[1])); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, table(tmp_path / "a.csv", 2)], capture_output=True, check=True)
    assert not {b"scipy", b"sklearn", b"matplotlib", b"PIL"} & set(done.stdout.split())
