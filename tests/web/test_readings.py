"""Sends, times, unusable inputs, and mending mistakes."""

import io
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import turgor
from turgor.core.errors import without_parameters
from turgor.photos.decode import capture_time, decode
from turgor.photos.location import without_location
from turgor.web.history import database


def send(client, content, name="leaf.jpg", **fields):
    if isinstance(content, pd.DataFrame):
        content, name = content.to_csv(index=False), "scans.csv"
    return client.post("/api/readings", data=fields, files={"files": (name, content)}).raise_for_status().json()


def listed(client):
    """Today's list, which must always say what the readings themselves do."""
    kept, worked_out = (
        {it["plant"]: it | {"course": None, "turned": None} for it in plants}
        for plants in (client.get("/api/today").json()["plants"], client.get("/api/plants").json())
    )
    assert kept == worked_out
    return {name: "measure again" if it["measure_again"] else it["result"]["decision"] for name, it in kept.items()}


def ago(days):
    return str(date.today() - timedelta(days))


def clock(time):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}"}
    return exif


@pytest.fixture
def black():
    Image.new("RGB", (160, 120)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.slow
def test_a_key_stores_once_and_answers_alike(serve, photo_model, photo):
    client = serve(photo_model)
    with ThreadPoolExecutor(4) as pool:
        first, *again = pool.map(lambda _: send(client, photo(1, 400), plant="a", key="k"), range(4))
    send(client, photo(0, 401), plant="a", key="k2")
    assert again == [first] * 3 and send(serve(photo_model), photo(1, 400), plant="a", key="k") == first
    assert len(client.get("/api/readings").json()) == 2


def test_an_undone_send_never_comes_back(serve, photo_model, photo):
    client = serve(photo_model)
    for key in ("row.1", "row.2", "rows"):
        send(client, photo(1, 400), plant=key, key=key)
    for key in ("row", "late"):
        assert client.delete(f"/api/sends/{key}").status_code == 204
    assert [send(client, photo(1, 400), plant="a", key=key)["readings"] for key in ("row.1", "late")] == [[], []]
    assert listed(client) == {"rows": "irrigate"}


def test_old_readings_stand_apart(serve, photo_model, photo):
    client = serve(photo_model)
    for plant, dryness, day in [("2019", 1, "2019-07-01"), ("six", 0, ago(6)), ("wet", 0, ago(0)), ("dry", 1, ago(1))]:
        send(client, photo(dryness, 400), plant=plant, taken=f"{day}T00:00")
    again = "measure again"
    assert list(listed(client).items()) == [("dry", "irrigate"), ("wet", "wait"), ("six", again), ("2019", again)]
    page = client.get("/api/today?limit=1&offset=1").json()
    assert page["counts"] == {"irrigate": 1, "check": 0, "wait": 1, "measure_again": 2} and page["more"]
    assert [it["plant"] for it in page["plants"] + client.get("/api/today?search=S").json()["plants"]] == ["wet", "six"]


@pytest.mark.parametrize("offset", [timedelta(hours=23), timedelta(400), datetime(2000, 1, 1) - datetime.now()])
def test_a_wrong_clock_hides_nothing(serve, photo_model, photo, offset):
    client, wrong = serve(photo_model), clock(datetime.now() + offset)
    send(client, photo(0, 400), plant="a", taken=f"{ago(1)}T08:00")
    assert send(client, photo(1, 401, exif=wrong), plant="a")["readings"][0]["day"] == ago(0)
    assert listed(client) == {"a": "irrigate"}


def test_a_file_with_no_time_has_that_at_which_it_was_queued(serve, photo_model, photo):
    client, queued = serve(photo_model), f"{ago(3)}T08:00:00"
    assert send(client, photo(1, 400), plant="a", queued=queued)["readings"][0]["taken"] == queued
    own = send(client, photo(1, 400, exif=clock(datetime(2024, 7, 1))), plant="b", queued=queued)["readings"][0]
    assert own["day"] == "2024-07-01"
    client.patch(f"/api/readings/{own['id']}", json={"taken": datetime.now().isoformat()}).raise_for_status()
    assert listed(client) == {"b": "irrigate", "a": "measure again"}


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"plant": "a", "day": [10, 2, -1, 9]}, {}),
        ({"plant": "a", "day": [0.5, 0.25, 1, 0]}, {}),
        ({"plant": ["a", "a", "b", "b"], "date": ["2025-07-01", "", "2025-07-02", "2025-07-03"]}, {}),
        ({"plant": ["a", "b", "a", "c"], "date": ["2025-07-01", "", "", "n/a"]}, {}),
        ({"plant": "a", "date": ["2062-07-04", "2062-07-03", "2025-07-02", "2062-07-01"]}, {}),
        ({"plant": ["a", "", "b", ""]}, {}),
        ({"plant": "a", "symptoms": ["no", "no", "yes", "yes"]}, {}),
        ({"plant": "a", "date": ["1/2/2025", "1/3/2025", "2/1/2025", "3/1/2025"]}, {"date_order": "mdy"}),
        ({"tag": ["x", "x", "y", "y"], "visit": [1, 2, 1, 2]}, {"by": "tag", "day": "visit"}),
    ],
)
@pytest.mark.slow
def test_a_table_gets_the_answer_of_predict(serve, leaf_model, leaves, columns, options):
    client, table = serve(leaf_model), pd.concat([leaves.wet[:2], leaves.dry[:2]]).assign(**columns)
    found = {it["plant"]: it for it in send(client, table, plant="left in the box", **options)["plants"]}
    expected = turgor.load(leaf_model).decide(table, **options)
    assert sorted(found) == sorted(expected.iloc[:, 0].fillna("")) == sorted(listed(client))
    for row in expected.fillna({"plant": ""}).to_dict("records"):
        plant = found[next(iter(row.values()))]
        result = plant["result"]
        assert (result["decision"], result["inputs"]) == (row["decision"], row["inputs"])
        # The page has no options to name.
        assert result["reason"] == without_parameters(row["reason"]).removesuffix(".")
        course = "|".join(f"{it['day']} {it['result']['decision']}" for it in plant["course"])
        assert course == row.get("course", course)


def test_a_blank_date_is_not_today_and_a_newer_reading_settles_it(serve, leaf_model, leaves):
    client = serve(leaf_model)
    send(client, leaves.dry[:2].assign(plant=["a", "b"], date=[ago(0), ""]), queued=f"{ago(0)}T00:00")
    assert listed(client) == {"a": "irrigate", "b": "measure again"}
    send(client, leaves.wet[:1], plant="b")
    assert listed(client)["b"] == "wait"


def test_a_refusal_names_the_fields_that_would_mend_it(serve, leaf_model, leaves):
    table = leaves.dry[:2].assign(plant="a", date=["1/2/2025", "1/3/2025"]).to_csv(index=False)
    assert serve(leaf_model).post("/api/readings", files={"files": ("a.csv", table)}).json()["fields"] == ["date_order"]


def test_an_older_table_is_answered_for_its_own_days(serve, leaf_model, leaves):
    client = serve(leaf_model)
    send(client, leaves.dry[:2].assign(plant=["a", "b"]))
    taken = send(client, leaves.wet[:2].assign(plant=["a", "b"], date=ago(9)))
    assert {(it["day"], it["result"]["decision"], it["dry_since"]) for it in taken["answers"]} == {
        (ago(9), "wait", None)
    }
    assert {it["result"]["decision"] for it in taken["plants"]} == {"irrigate"}


def test_unusable_inputs_replace_and_outvote_nothing(serve, photo_model, leaf_model, leaves, photo, black):
    client = serve(photo_model, leaf_model)
    send(client, photo(1, 400), plant="yesterday", model="canopy", taken=f"{ago(1)}T08:00")
    send(client, photo(1, 401), plant="before", model="canopy")
    for plant in ["yesterday", "before", "retake"] * 4:
        send(client, black, plant=plant, model="canopy")
    assert listed(client)["retake"] == "check"
    send(client, photo(1, 402), plant="retake", model="canopy")
    send(client, leaves.dry[:1], plant="scanned", model="leaf")
    noise = pd.DataFrame(np.random.default_rng(0).uniform(size=(12, leaves.dry.shape[1])), columns=leaves.dry.columns)
    send(client, noise.assign(plant=["yesterday", "before", "retake", "scanned"] * 3), model="leaf")
    assert listed(client) == dict.fromkeys(["yesterday", "before", "retake", "scanned"], "irrigate")
    (plant,) = client.get("/api/plants?plant=yesterday").json()
    assert plant["day"] == ago(1) and plant["rejected"]


def test_a_model_with_no_line_hides_no_decision_of_that_day(serve, leaf_model, value_model, leaves):
    client = serve(leaf_model, value_model)
    for model in ("leaf", "potential"):
        send(client, leaves.dry[:1], plant="a", model=model)
    assert listed(client) == {"a": "irrigate"}


def test_undoing_a_send_takes_back_the_drift_that_it_caused(serve, leaf_model, leaves, drifting):
    drifting()
    client = serve(leaf_model)
    send(client, leaves.dry[:1], plant="a")
    key = send(client, leaves.wet[:8], plant="b", one_plant=True)["key"]
    assert listed(client) == {"a": "check", "b": "check"}
    first = client.get("/api/today").json()["plants"][0]
    assert first["result"]["doubt"] == "drift" and first["advice"]
    client.delete(f"/api/sends/{key}")
    assert listed(client) == {"a": "irrigate"}


@pytest.mark.parametrize(
    ("course", "since"),
    [({9: 1, 8: 0, 2: 1, 0: 1}, 2), ({2: 1, 0: 0}, None), ({400: 1, 1: 1, 0: 1}, 1), ({0: 1, 3: 1}, 3)],
)
def test_first_found_dry_is_of_the_spell_that_goes_on(serve, leaf_model, leaves, course, since):
    client = serve(leaf_model)
    for days, dry in course.items():
        (plant,) = send(client, (leaves.dry if dry else leaves.wet)[:1].assign(plant="a", date=ago(days)))["plants"]
    assert plant["dry_since"] == (since and ago(since))


def test_moving_renaming_and_merging(serve, photo_model, photo):
    client = serve(photo_model)
    for plant, dryness, seed in [("Row 3", 0, 400), ("Row 3", 1, 401), ("Rwo 4", 1, 401), ("Rwo 4", 1, 402)]:
        send(client, photo(dryness, seed), plant=plant)
    assert client.patch("/api/readings/2", json={"plant": " Row  4"}).json()["plant"] == "Row 4"
    assert listed(client) == {"Row 3": "wait", "Row 4": "irrigate", "Rwo 4": "irrigate"}
    merged = client.patch("/api/plants?plant=rwo4", json={"name": "ROW 4"}).json()
    assert (merged["plant"], merged["result"]["inputs"], merged["result"]["distinct"]) == ("Row 4", 3, 2)
    assert listed(client) == {"Row 3": "wait", "Row 4": "irrigate"}
    for path, body, code in [
        ("readings/1", {"plant": " "}, 422),
        ("readings/1", {"plant": "x" * 101}, 422),
        ("readings/9", {"plant": "a"}, 404),
        ("plants?plant=nobody", {"name": "a"}, 404),
    ]:
        assert client.patch(f"/api/{path}", json=body).status_code == code


def test_an_impossible_label_is_refused(serve, value_model, leaves):
    client = serve(value_model)
    send(client, leaves.dry[:1], plant="pêcher")
    for label, code in [(1.5, 422), (-15, 422), (-3.5, 200)]:
        assert client.put("/api/readings/1/label", json={"label": label}).status_code == code
    assert client.get("/api/today").json()["plants"][0]["label"] == "-3.5"
    assert client.get("/api/export/labelled").content.startswith("\ufeffid,plant".encode())


def located(canopy, kind, **options):
    exif = clock(datetime(2025, 7, 1, 9))
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"my orchard"
    Image.fromarray(canopy(1, 400)).save(file := io.BytesIO(), kind, exif=exif, xmp=b"my orchard", **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {"comment": "my orchard"}), ("JPEG", {"progressive": True}), ("PNG", {}), ("WEBP", {})],
)
def test_a_photo_loses_its_location_and_no_pixel(canopy, kind, options):
    original = located(canopy, kind, **options) + b"a video, of my orchard" * (kind == "JPEG")
    shared = without_location(original)
    assert b"orchard" not in shared and capture_time(shared) == "2025-07-01T09:00:00"
    assert np.array_equal(decode(shared), decode(original))


def test_a_photo_in_adobe_rgb_still_says_so(canopy):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
    Image.fromarray(canopy(1, 400)).save(file := io.BytesIO(), "JPEG", exif=exif)
    shared = Image.open(io.BytesIO(without_location(file.getvalue())))
    assert shared.getexif().get_ifd(ExifTags.IFD.Interop) == {ExifTags.Interop.InteropIndex: "R03"}


def test_photos_leave_without_their_location_unless_it_is_asked_for(serve, photo_model, canopy):
    client, original = serve(photo_model), located(canopy, "JPEG", comment="my orchard")
    send(client, original, name="桃.jpg", plant="a")
    client.put("/api/readings/1/label", json={"label": "normal"})
    for path in ("readings/1/photo", "readings/1/thumbnail", "export/labelled"):
        assert b"orchard" not in client.get(f"/api/{path}").raise_for_status().content
    assert client.get("/api/readings/1/photo?location=true").content == original
    archive = zipfile.ZipFile(io.BytesIO(client.get("/api/export/labelled?location=true").content))
    assert archive.read("photos/1.jpg") == original


def test_a_reader_holds_up_nothing_and_a_writer_is_named(serve, photo_model, photo, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_S", 0.1)
    client = serve(photo_model)
    with closing(sqlite3.connect(tmp_path / "history.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM readings").fetchall()
        assert send(client, photo(1, 400), plant="a")["readings"]
        other.executescript("BEGIN IMMEDIATE")
        refused = client.post("/api/readings", data={"plant": "a"}, files={"files": photo(1, 401)})
        assert listed(client) == {"a": "irrigate"}
    assert refused.status_code == 503 and refused.json()["detail"].startswith("Another program")


def test_the_first_screen_does_the_same_work_in_a_longer_history(serve, value_model, leaves, monkeypatch):
    client, steps, connect = serve(value_model), [], sqlite3.connect

    def counting(*arguments, **options):
        (connection := connect(*arguments, **options)).set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def work_after(days):
        rows = [leaves.dry[:3].assign(plant=list("abc"), date=ago(day)) for day in days]
        send(client, pd.concat(rows))
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counting)
            steps.clear()
            size = sum(len(client.get(f"/api/{path}").content) for path in ("today", "models", "offers"))
        return len(steps), size

    assert work_after(range(8)) == pytest.approx(work_after(range(8, 80)), rel=0.05)


@pytest.mark.parametrize("numbers_first", [True, False])
@pytest.mark.parametrize(
    ("numbered", "dated", "expected"),
    [("wet", "dry", "check"), ("dry", "wet", "check"), ("wet", "wet", "wait"), ("dry", "dry", "irrigate")],
)
def test_a_day_number_is_not_known_to_be_newer_than_a_date(
    serve, leaf_model, leaves, numbers_first, numbered, dated, expected
):
    client = serve(leaf_model)
    tables = [getattr(leaves, numbered)[:1].assign(day=10), getattr(leaves, dated)[1:2].assign(date=ago(0))]
    for table in tables if numbers_first else reversed(tables):
        send(client, table.assign(plant="a"))
    assert listed(client) == {"a": expected}


def test_a_reading_taken_after_day_numbers_were_sent_decides(serve, leaf_model, leaves):
    client = serve(leaf_model)
    send(client, leaves.wet[:1].assign(plant="a", day=10), queued=f"{ago(1)}T08:00")
    send(client, leaves.dry[:1].assign(plant="a", date=ago(0)))
    assert listed(client) == {"a": "irrigate"}
