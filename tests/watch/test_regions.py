import io
import os
from datetime import datetime
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import turgor
from turgor.cli.display import Terminal
from turgor.steps.watch import folder as watching
from turgor.steps.watch.log import open_log

BOXES = {"left": (0, 0, 160, 120), "right": (160, 0, 160, 120)}


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "POLL_S", 0)
    monkeypatch.setattr(watching, "PATIENCE_S", -1)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def bench(canopy):
    """A simulated wet plant, and a dry one to its right."""
    return np.hstack([canopy(0, 302), canopy(1, 301)])


def watched(model, source, **options):
    """The rows and the updates of four looks at the folder."""
    shown = []
    rows = turgor.watch(model, source, show=lambda update: shown.append(update) or shown.count(None) < 4, **options)
    return rows, [update for update in shown if update]


def test_each_pot_of_a_folder_is_smoothed_shown_and_logged_once(photo_model, bench, inbox, tmp_path):
    for name in ("north_1.png", "north_2.png"):
        Image.fromarray(bench).save(inbox / name)
    source = turgor.Source(inbox, grid="1x2")
    options = {"output": tmp_path / "log.csv", "smooth": 60, "plant_pattern": "^([^_]+)_"}
    watched(photo_model, source, where="region=A2", **options)
    watched(photo_model, source, **options)
    assert watched(photo_model, source, **options)[0].empty
    logged = pd.read_csv(tmp_path / "log.csv")[["plant", "decision"]].values.tolist()
    assert logged == [["north A2", "irrigate"]] * 2 + [["north A1", "wait"]] * 2

    rows, updates = watched(photo_model, source, smooth=60)
    assert rows.decision.tolist() == ["wait", "irrigate"] * 2
    assert updates[-1].result.decision == "irrigate"
    assert [line.split()[:2] for line in updates[-1].caption().splitlines()[1:]] == [["A1", "WAIT"], ["A2", "IRRIGATE"]]


def test_a_broken_photo_or_one_of_another_size_is_invalid_and_a_wrong_box_stops_it(photo_model, bench, inbox):
    Image.fromarray(bench).save(inbox / "20210518_0100.png")
    (inbox / "20210518_0200.png").write_bytes(b"no photo")
    Image.fromarray(bench.repeat(2, axis=0)).save(inbox / "20210518_0300.png")
    rows, _ = watched(photo_model, turgor.Source(inbox, regions=BOXES))
    assert rows.plant.tolist() == ["left", "right"] * 3 and rows.status.tolist() == ["ok"] * 2 + ["invalid"] * 4
    with pytest.raises(turgor.InputError, match="not within"):
        watched(photo_model, turgor.Source(inbox, regions={"p": (0, 0, 321, 9)}))


def test_photos_come_in_order_of_capture_with_their_times(photo_model, bench, inbox):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2021:05:18 06:00:00"}
    Image.fromarray(bench).save(inbox / "a_20210519_0000.jpg", exif=exif)
    Image.fromarray(bench).save(inbox / "b.jpg")
    os.utime(inbox / "b.jpg", (datetime(2021, 5, 18, 12).timestamp(),) * 2)
    model = turgor.load(photo_model)
    with open_log(None, model, "") as log:
        looks = watching.from_folder(model, inbox, log)
        assert next(looks) is None
        # The copy is still going on, and brings an earlier photo.
        Image.fromarray(bench).save(inbox / "c_20210518_0300.jpg")
        arrivals = list(filter(None, islice(looks, 6)))
    assert [each.source[0] for each in arrivals] == ["c", "a", "b"]
    assert [each.taken for each in arrivals] == pytest.approx([18765.125, 18765.25, 18765.5], abs=1e-6)
    times = [each.samples.columns["datetime"][0] for each in arrivals]
    assert times == ["2021-05-18T03:00:00", "2021-05-18T06:00:00", ""]


@pytest.mark.slow
def test_a_video_gives_a_row_for_each_pot_once(cli, photo_model, bench, tmp_path):
    cv2 = pytest.importorskip("cv2")
    writer = cv2.VideoWriter(str(video := tmp_path / "bench.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 5, (320, 120))
    for _ in range(3):
        writer.write(bench[..., ::-1].copy())
    writer.release()
    os.utime(video, (0, 0))
    (regions := tmp_path / "regions.csv").write_text("region,plant,x,y,w,h\nL,p,0,0,160,120\nR,p,160,0,160,120\n")
    for _ in range(2):
        cli("watch", photo_model, video, "--regions", regions, "--no-window", "-o", tmp_path / "log.csv")
    rows = pd.read_csv(tmp_path / "log.csv")
    assert rows.id.tolist() == [f"{number}:{side}" for number in range(3) for side in "LR"]
    assert rows.decision.tolist() == ["wait", "irrigate"] * 3
    assert cli("watch", photo_model, video, "--regions", regions, "-o", regions).code == 2
    assert cli("watch", photo_model, video, "--grid", "1x2", "--unit", "percent").code == 2


def test_the_terminal_rewrites_every_line():
    class Screen(io.StringIO):
        def isatty(self):
            return True

    terminal = Terminal(screen := Screen())
    for _ in range(2):
        terminal.show("head\nA1\nA2", "")
    assert screen.getvalue() == "\r\033[Jhead\nA1\nA2\r\033[2A\r\033[Jhead\nA1\nA2\r"
