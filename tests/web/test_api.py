import io
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import turgor
from turgor.spectra.simulate import drought_trial
from turgor.web import formats


def send(client, *contents, name="leaf.jpg", **fields):
    return client.post("/api/readings", data=fields, files=[("files", (name, content)) for content in contents])


def stored(client, *contents, **fields):
    answer = send(client, *contents, **fields)
    assert answer.status_code == 201, answer.text
    return answer.json()


def test_the_page_gives_what_predict_gives(serve, cli, leaf_model, tmp_path):
    drought_trial(plants=8, days=3, seed=2).to_csv(table := tmp_path / "trial.csv", index=False)
    client = serve(leaf_model)
    readings = stored(client, table.read_bytes(), name="trial.csv")["readings"]
    alone = turgor.load(leaf_model).predict(table)
    assert [it["result"]["probabilities"]["normal"] for it in readings] == pytest.approx(list(alone.p_normal), rel=1e-5)
    served = pd.read_csv(io.BytesIO(client.get("/api/export/plants.csv").content))
    served["decision"] = served["last_decision"]  # the trial is long past
    pooled = pd.read_csv(io.StringIO(cli("predict", leaf_model, table, "--by", "plant").out))
    pooled = pooled.drop(columns=["next_step", "p_dry"])
    pd.testing.assert_frame_equal(*(it[pooled.columns].set_index("plant").sort_index() for it in (served, pooled)))
    ranks = list(zip(served.decision.map(["irrigate", "check", "wait"].index), served.p_normal, strict=True))
    assert ranks == sorted(ranks)


@pytest.mark.slow
def test_a_photo_on_its_side_reaches_the_network_as_in_predict(serve, photo_model, canopy, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2025:07:01 09:00:00"}
    Image.fromarray(np.rot90(canopy(0.3, 400))).save(path := tmp_path / "a.jpg", exif=exif)
    client, expected = serve(photo_model), turgor.load(photo_model).predict(path).p_normal[0]
    (reading,) = stored(client, path.read_bytes(), plant="a")["readings"]
    live = client.post("/api/preview", files={"frame": path.read_bytes()}).json()
    assert reading["result"]["probabilities"]["normal"] == live["result"]["probabilities"]["normal"] == expected
    assert reading["taken"] == "2025-07-01T09:00:00" and len(client.get("/api/readings").json()) == 1
    assert client.get(f"/api/readings/{reading['id']}/explanation").json()["overlay"].startswith("data:image/")


def test_repeats_count_once_and_a_deleted_reading_not_at_all(serve, photo_model, photo):
    client = serve(photo_model)
    stored(client, *(photo(0, 400, quality=quality) for quality in range(70, 90, 2)), plant="Tree 1")
    (plant,) = stored(client, photo(1, 401), photo(1, 402), plant="tree  1 ")["plants"]
    assert (plant["plant"], plant["day"]) == ("Tree 1", str(date.today()))
    assert [plant["result"][key] for key in ("usable", "distinct", "prediction")] == [12, 3, "early_drought"]
    for number in range(1, 11):
        assert client.delete(f"/api/readings/{number}").status_code == 204
    assert client.get("/api/plants").json()[0]["result"]["decision"] == "irrigate"
    assert client.get("/api/readings/1").status_code == client.get(f"/api/readings/{2**70}").status_code == 404


def test_a_lens_cap_is_kept_with_its_reason(serve, photo_model):
    Image.new("RGB", (160, 120)).save(black := io.BytesIO(), "PNG")
    taken = stored(serve(photo_model), black.getvalue(), plant="a")
    assert taken["readings"][0]["status"] == "unfamiliar" and "dark" in taken["readings"][0]["reason"]
    assert [taken["plants"][0]["result"][key] for key in ("decision", "prediction")] == ["check", None]


def test_models_that_disagree_and_a_course_across_models(serve, photo_model, leaf_model, leaves, photo):
    client, wet = serve(photo_model, leaf_model), leaves.wet[:1].to_csv(index=False)
    assert send(client, wet, name="a.csv", plant="a").status_code == 422
    stored(client, wet, name="a.csv", plant="a", model="leaf", taken="2025-07-01T08:00")
    (plant,) = stored(client, photo(1, 400), plant="a", model="canopy", taken="2025-07-02T08:00")["plants"]
    assert (plant["result"]["decision"], plant["turned"], len(plant["course"])) == ("irrigate", "2025-07-02", 2)
    (plant,) = stored(client, wet, name="a.csv", plant="a", model="leaf", taken="2025-07-02T09:00")["plants"]
    assert plant["result"]["reason"] == "two models disagree about it"


def test_a_line_applies_to_past_readings_and_outlasts_a_restart(serve, value_model, leaves):
    client = serve(value_model)
    taken = stored(client, leaves.dry[:1].to_csv(index=False), name="a.csv", plant="a")
    assert taken["plants"][0]["result"]["decision"] == "check"
    assert client.put("/api/models/potential/line", json={"classes": ["dry"]}).status_code == 422
    assert client.put("/api/models/potential/line", json={"below": -0.1}).status_code == 200
    assert serve(value_model).get("/api/plants").json()[0]["result"]["decision"] == "irrigate"


def test_bad_files_are_refused_whole_with_their_cause(serve, photo_model, leaf_model, leaves, photo, monkeypatch):
    monkeypatch.setattr(formats, "MAX_SPECTRA", 5)
    client, good = serve(photo_model, leaf_model), {"canopy": photo(0, 400), "leaf": leaves.wet[:1].to_csv(index=False)}
    on_server = f"file\n{photo_model.with_name('0.jpg')}\n"
    for model, name, content, cause in [
        ("canopy", "a.jpg", b"", "not a JPEG"),
        ("canopy", "a.jpg", photo(0, 400)[:1500], "cut off"),
        ("leaf", "a.csv", b"", "no rows"),
        ("leaf", "a.xlsx", b"PK\x03\x04", "workbook"),
        ("leaf", "a.jpg", photo(0, 400), "model is for spectra"),
        ("leaf", "a.csv", "500,510,520\n.1,.2,.3\n", "500 to 520 nm"),
        ("leaf", "a.csv", leaves.wet[:6].to_csv(index=False), "limit of 5"),
        ("leaf", "a.csv", leaves.wet[:2].assign(day=["31.07", "1.08"]).to_csv(index=False), "no year"),
        ("leaf", "a.csv", on_server, "names other files"),
        ("leaf", "../no suffix", on_server, "names other files"),
    ]:
        files = [("files", ("good.csv", good[model])), ("files", (name, content))]
        answer = client.post("/api/readings", data={"model": model, "plant": "a"}, files=files)
        detail = answer.json()["detail"]
        assert answer.status_code == 422 and detail.startswith(f"{name}: ") and cause in detail, detail
        assert "upload" not in detail
    assert "name the plant" in send(client, good["canopy"], model="canopy").json()["detail"]
    assert client.post("/api/readings", data={"plant": "a"}).json() == {"detail": "files: Field required"}
    assert client.get("/api/readings").json() == []


def test_namesakes_in_a_table_are_never_pooled(serve, leaf_model, leaves):
    table = pd.concat([leaves.wet[:1], leaves.dry[:1]]).assign(plant=1, block=["A", "B"]).to_csv(index=False)
    plants = stored(serve(leaf_model), table.encode(), name="blocks.csv")["plants"]
    assert [(it["plant"], it["result"]["decision"]) for it in plants] == [
        ("1, block B", "irrigate"),
        ("1, block A", "wait"),
    ]


def test_the_page_and_python_agree_on_which_names_are_one_plant(serve, leaf_model, leaves):
    names = ["Row 3", "row3", "pêcher", "pe\u0302cher", "7", "7.0", "007"]
    client = serve(leaf_model)
    for at, name in enumerate(names):
        stored(client, leaves.wet.iloc[[at]].to_csv(index=False), name="a.csv", plant=name)
    pooled = turgor.load(leaf_model).decide(leaves.wet[:7].assign(plant=names))
    expected = {"Row 3": 2, "pêcher": 2, "7": 2, "007": 1}
    assert dict(zip(pooled.plant, pooled.inputs, strict=True)) == expected
    assert {it["plant"]: it["result"]["inputs"] for it in client.get("/api/plants").json()} == expected


def test_plant_and_date_can_come_from_a_photos_name(serve, photo_model, photo):
    client = serve(photo_model, plant_pattern="^([^_]+)_")
    (plant,) = stored(client, photo(1, 400), name="P7_2025-07-01.jpg")["plants"]
    assert (plant["plant"], plant["day"]) == ("P7", "2025-07-01")


def test_an_instrument_file(serve, data, leaf_model):
    path = data / "instruments" / "asd" / "3L9257.000"
    (reading,) = stored(serve(leaf_model), path.read_bytes(), name=path.name, plant="a")["readings"]
    assert (reading["name"], reading["status"]) == (path.name, turgor.load(leaf_model).predict(path).status[0])


def test_labelled_spectra_read_back(serve, value_model, leaves, tmp_path):
    client = serve(value_model)
    stored(client, (100 * leaves.dry[:3]).assign(plant=["007", "=1+1", "c"]).to_csv(index=False), name="a.csv")
    assert client.get("/api/export/labelled").status_code == 404
    for number, label, code in [(1, -1.5, 200), (2, "-0,75", 200), (3, "dry", 422), (3, "nan", 422), (3, None, 200)]:
        assert client.put(f"/api/readings/{number}/label", json={"label": label}).status_code == code
    (path := tmp_path / "labelled.csv").write_bytes(client.get("/api/export/labelled").content)
    samples = turgor.read(path)
    assert samples.columns[["plant", "water_potential_mpa"]].values.tolist() == [["007", "-1.5"], ["=1+1", "-0.75"]]
    np.testing.assert_allclose(samples.inputs.values, leaves.dry[:2], atol=1e-6)
    assert len(client.get("/api/readings/1/explanation").json()["evidence"]) == leaves.dry.shape[1]


@pytest.mark.slow
def test_adapt_takes_the_export(serve, cli, leaf_model, tmp_path):
    client, trial = serve(leaf_model), drought_trial(plants=14, days=1, seed=4)
    readings = stored(client, trial.drop(columns="stress").to_csv(index=False), name="a.csv")["readings"]
    for reading, label in zip(readings, trial.stress, strict=True):
        client.put(f"/api/readings/{reading['id']}/label", json={"label": label})
    (path := tmp_path / "labelled.csv").write_bytes(client.get("/api/export/labelled").content)
    assert cli("adapt", leaf_model, path, "-o", tmp_path / "new.turgor").code == 0
    assert turgor.load(tmp_path / "new.turgor").validation.plants == 14


def test_labelled_photos_read_back(serve, photo_model, photo, tmp_path):
    client = serve(photo_model)
    stored(client, photo(0, 400), photo(1, 401), plant="桃", name="../../x.exe")
    assert client.put("/api/readings/1/label", json={"label": "wilted"}).status_code == 422
    assert client.put("/api/readings/2/label", json={"label": "Early_Drought"}).json()["label"] == "early_drought"
    zipfile.ZipFile(io.BytesIO(client.get("/api/export/labelled").content)).extractall(tmp_path / "labelled")
    samples = turgor.read(tmp_path / "labelled" / "labels.csv")
    assert samples.columns[["plant", "stress"]].values.tolist() == [["桃", "early_drought"]]
    assert samples.inputs.sources[0].read_bytes() == photo(1, 401)


@pytest.mark.parametrize("export", ["plants.csv", "readings.csv"])
def test_exported_text_is_no_formula(serve, photo_model, photo, export):
    client = serve(photo_model)
    assert client.get(f"/api/export/{export}").text.count("\n") == 1
    for plant in ("=1+1", "+cmd", "-2+3", "@SUM(A1)"):
        stored(client, photo(0, 400), plant=plant, name="=name.jpg")
    cells = pd.read_csv(io.BytesIO(client.get(f"/api/export/{export}").content), dtype=str, keep_default_na=False)
    assert len(cells) == 4 and not any(cell.startswith(("=", "+", "-", "@")) for cell in cells.values.ravel())


def test_openapi_describes_the_answers(serve, leaf_model):
    spec = serve(leaf_model).get("/openapi.json").json()
    assert {"/api/readings", "/api/plants", "/api/models", "/api/preview"} <= set(spec["paths"])
    assert spec["components"]["schemas"]["Decision"]["properties"]["decision"]["enum"] == ["irrigate", "wait", "check"]


@pytest.mark.slow
def test_a_serious_finding_goes_wherever_decisions_go(serve, cli, small_trial, tmp_path):
    confounded = small_trial.assign(tray=1 * (small_trial["stress"] == "normal"))
    turgor.train(confounded, method="plsda", validate=False).save(model := tmp_path / "m.turgor")
    confounded.to_csv(tmp_path / "t.csv", index=False)
    (doubt,) = serve(model).get("/api/models").json()[0]["doubts"]
    assert "can't tell stress from 'tray'" in doubt
    assert "`" not in serve(model).get("/api/models").text
    assert doubt in cli("predict", model, tmp_path / "t.csv", "--by", "plant").err
