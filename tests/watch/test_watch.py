import io
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import turgor
from turgor.core.samples import Photos
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.threshold import threshold_for
from turgor.model.model import Model
from turgor.steps.watch import folder as watching
from turgor.steps.watch.follow import Feed
from turgor.steps.watch.follow import follow as updates_of
from turgor.steps.watch.log import open_log

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2")


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def rows_of(path):
    return pd.read_csv(path, keep_default_na=False) if path.exists() and path.stat().st_size else pd.DataFrame()


@pytest.fixture
def clip(cv2, canopy, tmp_path):
    """Three seconds of a wet plant and three of a dry one, stored without loss."""
    frames = [canopy(number // 30, 200 + number // 10) for number in range(60)]
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 10, (160, 120))
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    os.utime(tmp_path / "clip.avi", (0, 0))
    return tmp_path / "clip.avi", frames


@pytest.mark.slow
def test_a_file_is_scored_at_a_stride_like_photos(cli, photo_model, clip, tmp_path):
    path, frames = clip[0].rename(tmp_path / "pêcher 桃.avi"), clip[1]
    done = cli("watch", photo_model, path, "--no-window", "-o", tmp_path / "log.csv")
    rows, model = rows_of(tmp_path / "log.csv"), turgor.load(photo_model)
    assert list(rows.id) == list(range(0, 60, 2)) and list(rows.time) == pytest.approx(rows.id / 10)
    as_photos = model.interpret(model.assess(Photos(tuple(frames[::2]))).scores)
    assert list(rows.p_normal) == pytest.approx(as_photos.probabilities[:, 0], rel=1e-5)
    assert (rows.prediction[15], rows.smoothed[15], rows.smoothed[29]) == ("early_drought", "normal", "early_drought")
    assert done.out.startswith("WAIT  normal") and done.out.splitlines()[-1].startswith("IRRIGATE  early_drought")


def test_a_varying_frame_rate_is_followed(cv2, cli, photo_model, canopy, tmp_path):
    # An animated GIF gives each frame its own time, as a phone does: two fast seconds, then four slow ones.
    frames = [Image.fromarray(canopy(0, number)) for number in range(28)]
    frames[0].save(
        path := tmp_path / "clip.gif", save_all=True, append_images=frames[1:], duration=[100] * 20 + [500] * 8
    )
    os.utime(path := path.rename(path.with_suffix(".mov")), (0, 0))
    cli("watch", photo_model, path, "--no-window", "--every", 1, "-o", tmp_path / "log.csv")
    rows = rows_of(tmp_path / "log.csv")
    assert list(rows.id) == [0, 10, 20, 22, 24, 26] and list(rows.time) == pytest.approx(range(6))


@pytest.mark.slow
def test_a_run_that_was_cut_short_is_completed_without_repeats(cli, photo_model, clip, tmp_path):
    whole = cli("watch", photo_model, clip[0], "--no-window").out
    (log := tmp_path / "log.csv").write_text("".join(whole.splitlines(keepends=True)[:9]).rstrip())
    for _ in range(2):
        cli("watch", photo_model, clip[0], "--no-window", "-o", log)
        assert log.read_text() == whole


@pytest.mark.slow
def test_another_video_of_the_same_name_and_size_is_logged_too(cli, photo_model, clip, tmp_path):
    path, log = clip[0], tmp_path / "log.csv"
    command = ["watch", photo_model, path, "--no-window", "-o", log]
    cli(*command)
    assert "30 inputs were in the log already" in cli(*command).err
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Lavg"))
    os.utime(path, (0, 0))
    cli(*command)
    assert len(rows_of(log)) == 60


def test_a_full_disk_cuts_no_row(cli, photo_model, clip, tmp_path):
    resource = pytest.importorskip("resource")
    command, limits = ["watch", photo_model, clip[0], "--no-window"], resource.getrlimit(resource.RLIMIT_FSIZE)
    whole, log = cli(*command).out, tmp_path / "log.csv"
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        done = cli(*command, "-o", log)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert done.code == 2 and "Can't write" in done.err
    assert whole.startswith(log.read_text()) and log.read_text().endswith("\n")


def test_real_videos_are_upright_and_the_same_on_every_run(cv2, cli, data, photo_model, tmp_path, monkeypatch):
    # The same stream of pictures, with the flag that a phone sets when it is held upright.
    movie = bytearray((data / "photo-forms" / "plant.mov").read_bytes())
    matrix = movie.rindex(b"tkhd") + 44
    movie[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    (tmp_path / "turned.mov").write_bytes(movie)
    os.utime(tmp_path / "turned.mov", (0, 0))
    seen = []
    assess = Model.assess
    monkeypatch.setattr(Model, "assess", lambda it, x, live: seen.extend(x.sources) or assess(it, x, live))
    videos = [data / "photo-forms" / "plant.mov"] * 2 + [tmp_path / "turned.mov"]
    first, again, _ = (cli("watch", photo_model, video, "--no-window", "--every", "1").out for video in videos)
    assert first == again and list(pd.read_csv(io.StringIO(first)).id) == [0, 20, 40]
    assert np.array_equal(seen[6], np.rot90(seen[0], -1))


@pytest.mark.slow
def test_a_half_written_video_is_waited_for(cli, photo_model, clip, tmp_path, monkeypatch):
    content, growing = clip[0].read_bytes(), tmp_path / "growing.avi"
    growing.write_bytes(content[: len(content) // 2])
    os.utime(growing, (time.time() - 3,) * 2)
    monkeypatch.setattr("turgor.steps.watch.video.note", lambda message: growing.write_bytes(content))
    assert len(cli("watch", photo_model, growing, "--no-window").out.splitlines()) == 31


def test_wrong_sources_and_outputs(cv2, cli, photo_model, leaf_model, clip, tmp_path):
    (notes := tmp_path / "notes.mov").write_text("a,b\n1,2\n")
    os.utime(notes, (0, 0))
    for arguments, message in [
        ([photo_model, tmp_path / "absent.mov"], "no such video"),
        ([photo_model, notes], "not a video"),
        ([photo_model, photo_model.with_name("0.jpg")], "is a photo"),
        ([leaf_model, clip[0]], "only a folder"),
        ([photo_model, clip[0], "-o", clip[0]], "also an input"),
        ([photo_model, clip[0], "-o", notes], "is kept"),
        ([photo_model, clip[0], "-o", shutil.copy(notes, tmp_path / "notes.csv")], "is not the log"),
    ]:
        done = cli("watch", *arguments, "--no-window")
        assert done.code == 2 and message in done.err
    assert notes.read_text() == (tmp_path / "notes.csv").read_text() == "a,b\n1,2\n"


@pytest.fixture
def stream(cv2, canopy):
    """Motion JPEG at 30 frames a second on loopback. `dry` changes the scene; `drop` hangs up once."""
    pictures = [jpeg(canopy(dryness, 300)) for dryness in (0, 1)]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            server.connections += 1
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while not server.drop:
                    picture = pictures[server.dry]
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                    self.wfile.write(head.encode() + picture + b"\r\n")
                    server.sent += 1
                    time.sleep(1 / 30)
            server.drop = False

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.dry, server.drop, server.sent, server.connections = False, False, 0, 0
        server.url = f"http://grower:secret@127.0.0.1:{server.server_port}/video?key=secret"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.drop = True
        server.shutdown()


@pytest.fixture
def follow(tmp_path):
    """Watch a source in this process, a step at a time."""
    opened = []

    def steps(path, source):
        model = turgor.load(path)
        with open_log(tmp_path / "log.csv", model, "digest") as log:
            yield from updates_of(model, Policy.of(model, threshold_for(model.target)), Feed(source), log)

    def start(path, source):
        opened.append(steps(path, source))
        return opened[-1]

    yield start
    for each in opened:
        each.close()


@pytest.mark.slow
def test_a_slow_model_gets_the_newest_frame(follow, photo_model, stream, until, tmp_path):
    updates = filter(None, follow(photo_model, stream.url))
    next(updates)
    for dry in (True, False, True):
        # As if scoring took 25 frames, during which the scene changed.
        until(lambda start=stream.sent: stream.sent >= start + 10)
        stream.dry = dry
        until(lambda start=stream.sent: stream.sent >= start + 15)
        next(updates)
    rows = rows_of(tmp_path / "log.csv")
    assert list(rows.prediction) == ["normal", "early_drought", "normal", "early_drought"]


@pytest.mark.slow
def test_a_dropped_stream_is_joined_again(follow, photo_model, stream, caplog, until, tmp_path):
    updates = follow(photo_model, stream.url)
    until(lambda: next(updates) and stream.sent > 10)
    stream.drop = True
    until(lambda: next(updates) is None)
    stream.dry = True
    until(lambda: (update := next(updates)) and update.result.decision == "irrigate")
    assert stream.connections == 2 and "Reconnecting" in caplog.text
    assert "secret" not in caplog.text + (tmp_path / "log.csv").read_text()


@pytest.mark.slow
def test_a_stream_is_cut_into_pots(photo_model, stream):
    rows = turgor.watch(photo_model, turgor.Source(stream.url, grid="1x2"), show=lambda update: update is None)
    assert rows.plant.tolist() == ["A1", "A2"]


def test_a_stream_that_is_off(cli, photo_model, stream):
    stream.shutdown()
    stream.server_close()
    done = cli("watch", photo_model, stream.url, "--no-window")
    assert done.code == 2 and "gives no picture" in done.err and "secret" not in done.err


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_stopping_loses_no_row_and_a_second_writer_is_refused(cli, spawn, until, photo_model, stream, tmp_path, stop):
    command = ["watch", photo_model, stream.url, "--no-window", "-o", log := tmp_path / "log.csv"]
    process = spawn("-m", "turgor", *command)
    until(lambda: len(rows_of(log)) > 5)
    assert "Another run" in cli(*command).err
    before = log.read_text()
    process.send_signal(getattr(signal, stop))
    _, err = process.communicate()
    assert process.returncode == (0 if stop == "SIGINT" else -9) and "Traceback" not in err
    assert log.read_text().startswith(before) and set(rows_of(log).decision) == {"wait"}
    with open_log(log, turgor.load(photo_model), ""):
        assert log.read_text().endswith("\n")


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "POLL_S", 0)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def look(updates):
    """Enough looks at the folder for all that is in it."""
    return [update for update in islice(updates, 8) if update]


def test_a_half_written_photo_is_waited_for(follow, photo_model, canopy, inbox, tmp_path, monkeypatch):
    updates, picture = follow(photo_model, inbox), jpeg(canopy(1, 301))
    for written in (b"", picture[: len(picture) // 2]):
        (inbox / "latest.jpg").write_bytes(written)
        assert not look(updates)
    (inbox / "latest.jpg").write_bytes(picture)
    (inbox / "notes.txt").write_text("no photo")
    assert [update.result.decision for update in look(updates)] == ["irrigate"]
    (inbox / "latest.jpg").write_bytes(jpeg(canopy(0, 302)))
    assert [update.result.decision for update in look(updates)] == ["wait"]

    (inbox / "broken.jpg").write_bytes(picture[:900])
    monkeypatch.setattr(watching, "PATIENCE_S", -1)
    assert len(look(updates)) == 1
    assert list(rows_of(tmp_path / "log.csv").status) == ["ok", "ok", "invalid"]
    updates.close()
    assert not look(follow(photo_model, inbox))


def test_a_growing_table_gives_each_whole_row_once(follow, leaf_model, leaves, inbox, tmp_path):
    table = pd.concat([leaves.wet[:2], leaves.dry[:2]])
    text = table.assign(plant=list("abcd"))[["plant", *table]].to_csv(index=False)
    updates, ends = follow(leaf_model, tmp_path), np.cumsum([len(line) + 1 for line in text.splitlines()])
    for cut, rows in [(100, 0), (ends[1], 1), (ends[2] - 4, 1), (ends[3] + 500, 3), (ends[4], 4)]:
        (inbox / "scans.csv").write_text(text[:cut])
        look(updates)
        assert len(rows_of(tmp_path / "log.csv")) == rows
    logged = rows_of(tmp_path / "log.csv")
    assert logged[["plant", "decision"]].values.tolist() == [
        [plant, "wait" if plant in "ab" else "irrigate"] for plant in "abcd"
    ]


def test_what_is_stated_of_a_folder_holds_for_each_file(leaf_model, leaves, inbox):
    table = pd.concat([leaves.wet[:2], leaves.dry[:2]])
    (-np.log10(table)).to_csv(inbox / "scans.csv", index=False)
    rows = turgor.watch(leaf_model, turgor.Source(inbox, quantity="absorbance"), show=lambda update: update is None)
    assert rows.decision.tolist() == ["wait", "wait", "irrigate", "irrigate"]


def test_a_half_written_instrument_file_is_waited_for(follow, data, leaf_model, inbox, tmp_path):
    updates = follow(leaf_model, inbox)
    for name in ("sed/percent.sed", "asd/PM01_TIAM_B_LC_REFL00005.asd"):
        content, path = (data / "instruments" / name).read_bytes(), inbox / name[4:]
        path.write_bytes(content[: len(content) // 2])
        assert not look(updates)
        path.write_bytes(content)
        assert len(look(updates)) == 1
    assert "invalid" not in set(rows_of(tmp_path / "log.csv").status)


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb, a virtual screen")
@pytest.mark.slow
def test_the_class_is_shown_on_the_picture(monkeypatch):
    pytest.importorskip("tkinter")
    from PIL import ImageColor, ImageGrab

    from turgor.cli.display import COLOURS, open_window

    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "960x640x24"]
    script = (
        "import numpy; from turgor.cli.display import open_window; show = open_window('turgor'); "
        "show('IRRIGATE', 'irrigate', numpy.full((90, 160, 3), (0, 200, 0), 'uint8')); print(flush=True); input()"
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            monkeypatch.setenv("DISPLAY", f":{screen.stdout.readline().strip()}")
            with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as window, closing(window.stdin):
                window.stdout.readline()
                shot = ImageGrab.grab()
                window.stdin.write(b"\n")
        finally:
            screen.terminate()
    assert shot.getpixel((480, 320)) == (0, 200, 0)
    assert shot.getpixel((900, 620)) == ImageColor.getrgb(COLOURS["irrigate"])
    monkeypatch.delenv("DISPLAY")
    assert open_window("no screen") is None


def test_a_log_without_in_training_is_carried_on(follow, leaf_model, leaves, inbox, tmp_path):
    """As the first release wrote it."""
    header = "time,source,id,status,reason,prediction,p_normal,p_early_drought,plausible,smoothed,confidence,decision"
    (log := tmp_path / "log.csv").write_text(f"{header},key,plant\n")
    leaves.dry[:1].assign(plant="a").to_csv(inbox / "a.csv", index=False)
    look(follow(leaf_model, inbox))
    assert rows_of(log)[["decision", "plant"]].values.tolist() == [["irrigate", "a"]]


def test_smoothing_keeps_plants_apart(leaf_model, leaves, inbox):
    pd.concat([leaves.wet[:4], leaves.dry[:1]]).assign(plant=list("aaaab")).to_csv(inbox / "a.csv", index=False)
    rows = turgor.watch(leaf_model, inbox, smooth=60, show=lambda update: update is None)
    assert list(rows.decision) == ["wait"] * 4 + ["irrigate"]


def test_a_pattern_names_the_plant_and_progress_can_stop_the_run(photo_model, canopy, inbox, tmp_path):
    (inbox / "P7_left.jpg").write_bytes(jpeg(canopy(1, 301)))

    def stop(progress):
        if progress.step == "Watching" and progress.done:
            raise turgor.Cancelled

    with pytest.raises(turgor.Cancelled):
        turgor.watch(photo_model, inbox, output=tmp_path / "log.csv", plant_pattern="^([^_]+)_", progress=stop)
    assert rows_of(tmp_path / "log.csv")[["plant", "decision"]].values.tolist() == [["P7", "irrigate"]]


def first_rows(model, inbox, **options):
    return turgor.watch(model, inbox, show=lambda update: update is None, **options)


@pytest.mark.parametrize("file", ["scans_D9.csv", "scans.csv"])
@pytest.mark.parametrize(("plant", "day"), [("plant", "day"), ("Tree No", "DAS")])
def test_a_tables_own_plants_and_days_win_over_the_patterns(leaf_model, leaves, inbox, file, plant, day):
    table = pd.concat([leaves.wet[:4], leaves.dry[:1]]).assign(**{plant: ["a_1"] * 4 + ["a_2"], day: list("12222")})
    table.to_csv(inbox / file, index=False)
    rows = first_rows(leaf_model, inbox, plant_pattern="^([^_]+)_", day_pattern=r"_D(\d+)", smooth=60)
    assert rows[["plant", "day", "decision"]].values.tolist()[-2:] == [["a_1", "2", "wait"], ["a_2", "2", "irrigate"]]


@pytest.mark.parametrize(
    ("spectra", "columns", "plant"), [(2, {}, "R74"), (1, {"plot": 3}, "R74"), (2, {"plot": 3}, "3")]
)
def test_a_file_that_names_no_plant_is_named_after_itself(leaf_model, leaves, inbox, spectra, columns, plant):
    leaves.dry[:spectra].assign(**columns).to_csv(inbox / "R74_D9.csv", index=False)
    rows = first_rows(leaf_model, inbox, plant_pattern="^([^_]+)_", day_pattern=r"_D(\d+)")
    assert rows[["plant", "day"]].values.tolist() == [[plant, "9"]] * spectra


@pytest.mark.parametrize(
    ("states", "columns", "lines"),
    [
        ("wet dry wet", {"tree": list("abc")}, ["'a.csv'  1 IRRIGATE  2 WAIT", "  b  IRRIGATE"]),
        ("dry wet", {}, ["'a.csv'  1 IRRIGATE  1 WAIT", "  row 1  IRRIGATE"]),
        ("dry wet", {"plant": "a", "day": [1, 2]}, ["'a.csv'  1 IRRIGATE  1 WAIT", "  a  1  IRRIGATE"]),
        ("wet wet", {"plant": list("ab")}, ["'a.csv'  2 WAIT"]),
        ("wet", {"plant": "a"}, ["'a.csv'  1 WAIT", "  a  WAIT"]),
        ("wet", {}, ["'a.csv'  WAIT"]),
    ],
)
def test_a_table_is_shown_by_its_most_urgent_rows(follow, leaf_model, leaves, inbox, states, columns, lines):
    table = pd.concat([getattr(leaves, state)[:1] for state in states.split()])
    table.assign(**columns).to_csv(inbox / "a.csv", index=False)
    (update,) = look(follow(leaf_model, inbox))
    assert update.result.decision == ("irrigate" if "dry" in states else "wait")
    assert all(shown.startswith(line) for shown, line in zip(update.caption().splitlines(), lines, strict=True))


@pytest.fixture
def edit(leaves, inbox, tmp_path):
    """Saves a table of rows such as `a 1 wet`, and gives those that the log gains."""

    def save(updates, *rows):
        before = len(rows_of(tmp_path / "log.csv"))
        plants, days, states = zip(*(row.split() for row in rows), strict=True)
        table = pd.concat([getattr(leaves, state)[:1] for state in states]).assign(plant=plants, day=days)
        table.to_csv(inbox / "a.csv", index=False)
        look(updates)
        return [f"{row.plant} {row.day} {row.decision}" for row in rows_of(tmp_path / "log.csv")[before:].itertuples()]

    return save


def test_an_edited_table_gives_only_the_rows_that_changed(follow, leaf_model, inbox, edit):
    updates = follow(leaf_model, inbox)
    assert edit(updates, "a 1 wet", "b 1 wet", "b 1 wet") == ["a 1 wait", "b 1 wait", "b 1 wait"]
    assert edit(updates, "a 2 dry", "a 1 wet", "b 1 wet", "b 1 wet") == ["a 2 irrigate"]
    assert edit(updates, "b 2 dry", "a 1 wet", "b 1 wet", "b 1 wet") == ["b 2 irrigate"]
    assert edit(updates, "b 3 dry", "a 1 wet", "b 1 wet", "b 1 wet") == ["b 3 irrigate"]
    updates.close()
    assert edit(follow(leaf_model, inbox), "b 1 wet", "A 1 wet", "b 3 dry") == []


def test_a_log_with_keys_by_row_number_is_carried_on(follow, leaf_model, inbox, edit, tmp_path):
    """As 0.2.0 wrote it."""
    edit(updates := follow(leaf_model, inbox), "a 1 wet", "b 1 dry")
    updates.close()
    model = turgor.load(leaf_model)
    spectra, _ = model.recipe.prepare(turgor.read(inbox / "a.csv").inputs)
    with open_log(None, model, "digest") as log:
        keys = [log.key("a.csv", row, values.tobytes()) for row, values in enumerate(spectra)]
    rows_of(tmp_path / "log.csv").assign(key=keys).to_csv(tmp_path / "log.csv", index=False)

    updates = follow(leaf_model, inbox)
    assert edit(updates, "a 1 wet", "b 1 dry") == []
    assert edit(updates, "a 1 wet", "c 1 dry") == ["c 1 irrigate"]
    assert edit(updates, "a 2 dry", "a 1 wet", "c 1 dry") == ["a 2 irrigate"]
