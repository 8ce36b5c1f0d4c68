import base64
import csv
import io
import re
import shutil
from dataclasses import replace
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import turgor
from turgor.core.finding import Finding
from turgor.core.samples import Photos
from turgor.show import notebook
from turgor.show.chart import COLOURS
from turgor.show.opening import opening
from turgor.show.page import PageTable, Section, Verdict, write_page
from turgor.spectra.simulate import drought_trial
from turgor.stats.evaluation import Estimate, NumberCell
from turgor.steps.compare import Comparison, MethodResult
from turgor.steps.explain import photos

pytestmark = pytest.mark.slow

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
ODD_NAMES = {"normal": "<script>alert(1)</script> $\\frac$ 桃", "early_drought": "=1+1 & `<b>`\x07"}


def text_of(path):
    page = re.sub(r"<(style|script)>.*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.S)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page)).split())


def downloads(path):
    links = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', path.read_text(encoding="utf-8"))
    return {name: base64.b64decode(content).decode("utf-8-sig") for name, content in links}


@pytest.fixture(scope="module")
def spectra_model(small_trial):
    table = small_trial.assign(stress=small_trial.stress.map(ODD_NAMES), id="/home/someone/scans/" + small_trial.id)
    return turgor.train(table.rename(columns={"plant": "species"}), group="species", method="plsda", seed=7)


@pytest.fixture(scope="module")
def pages(tmp_path_factory, spectra_model, leaf_marked, small_trial):
    folder = tmp_path_factory.mktemp("pages")
    turgor.report(spectra_model, folder / "spectra.html")
    turgor.report(leaf_marked.trained, folder / "photos.html")
    comparison = turgor.compare(small_trial[:48], methods=["plsda", "auto"], imbalance=[1, 3])
    turgor.report(comparison, folder / "comparison.html")
    return {path.stem: path for path in folder.iterdir()}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def phone(browser):
    """A page that must raise no error, open no dialogue, ask for nothing and fit the screen's width."""
    page, trouble, asked = browser.new_page(viewport={"width": 360, "height": 740}), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not trouble and [url for url in asked if not url.startswith("data:")] == [page.url]
    page.close()


def test_a_report_has_its_parts_in_order(pages, spectra_model):
    text, made = text_of(pages["spectra"]), spectra_model.provenance
    parts = (
        f"MCC is {spectra_model.validation.metrics['mcc']}|How sure that is|Reasons for doubt|Findings|"
        "Spectra by stress|Confusion matrix|Scores by class|ROC curves|Precision and recall|Calibration.|"
        "Score by number of species|Score of each species|Importance by wavelength|standard indices|Spectrum simulated|"
        f"seed 7|numpy {np.__version__}|{made.data_sha256}"
    )
    assert "<code>" not in text and "`turgor" not in text
    places = [text.index(part) for part in parts.split("|")]
    assert places == sorted(places)


@pytest.mark.parametrize("name", ["spectra", "photos", "comparison"])
def test_every_figure_downloads_and_no_path_shows(pages, name):
    page = pages[name].read_text(encoding="utf-8")
    for kind, figure in re.findall(r'<figure class="(\w+)(.*?)</figure>', page, re.S):
        assert (".csv" if kind == "table" else ".svg") + '" href="data:' in figure
    files = downloads(pages[name])
    assert all(ElementTree.fromstring(files[each]).tag.endswith("svg") for each in files if each.endswith(".svg"))
    for text in (text_of(pages[name]), *(re.sub(r"base64,[^\"]*", "", each) for each in files.values())):
        assert not re.search("someone|private|pytest|site-packages", text)


def test_names_stay_text_in_charts_and_spreadsheets(pages, spectra_model):
    files = downloads(pages["spectra"])
    assert "$\\frac$ 桃" in "".join(ElementTree.fromstring(files["roc-curves.svg"]).itertext())
    rows = list(csv.DictReader(io.StringIO(files["confusion-matrix.csv"])))
    assert {row["true"] for row in rows} == {ODD_NAMES["normal"], "'" + ODD_NAMES["early_drought"]}
    assert [int(row["samples"]) for row in rows] == np.ravel(spectra_model.validation.confusion).tolist()


def test_thumbnails_carry_no_exif(pages, leaf_marked):
    assert b"secret" in (leaf_marked.folder / "0.jpg").read_bytes()
    found = re.findall(r'data:image/jpeg;base64,([^"]+)', pages["photos"].read_text(encoding="utf-8"))
    assert len(found) > 50 and not any(Image.open(io.BytesIO(base64.b64decode(each))).getexif() for each in found)


@pytest.mark.parametrize("name", ["spectra", "comparison"])
def test_a_page_works_offline_and_its_figures_download(phone, pages, name):
    phone.goto(pages[name].as_uri())
    assert phone.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert ODD_NAMES["normal"] in phone.inner_text("main") or name != "spectra"
    with phone.expect_download() as saved:
        phone.click("a[download='confusion-matrix.svg']")
    assert "True class" in saved.value.path().read_text(encoding="utf-8")


def test_a_click_on_a_tsne_point_shows_its_photo(phone, pages):
    phone.goto(pages["photos"].as_uri())
    plot = phone.locator(".points").first
    plot.evaluate("(plot) => plot.scrollIntoView()")
    shown = set()
    for number in (3, 10, 16):
        box = plot.locator("circle").nth(number).bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        phone.mouse.click(x, y)
        (caption,) = phone.locator(".viewer li:visible").all_inner_texts()
        predicted, truth, photo = re.fullmatch(
            r"\s*Predicted: (\w+).*True: (\w+)\s+(\d+).jpg\s*", caption, re.S
        ).groups()
        assert predicted == ("dry" if int(photo) % 2 else "wet") and (truth == predicted) == (photo != "1")
        # The dot under the click is in the true class's colour: blue for the first class.
        pixel = phone.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
        red, _, blue = Image.open(io.BytesIO(pixel)).convert("RGB").getpixel((0, 0))
        assert blue > red + 50 if truth == "dry" else red > blue + 50
        shown.add(photo)
    assert len(shown) == 3 and phone.locator(".viewer li:visible img").evaluate("(image) => image.naturalWidth") == 160


def test_the_verdict_says_first_what_undermines_it(small_model):
    evaluation, target = small_model.validation, small_model.target
    serious = Finding("confounding", "serious", "The tray alone predicts the label.", "")
    undermined = opening(evaluation, target, [serious])
    assert undermined.tone == "bad" and next(iter(undermined.answers.values()))[0] == serious.message
    assert "not significantly better than chance" in opening(replace(evaluation, skill=False), target, []).headline
    assert "at least 8" in opening(replace(evaluation, skill=False, plants_needed=8), target, []).headline
    rescans = opening(replace(evaluation, skill=False, same_plants=True), target, [serious])
    assert "nothing about new plants" in rescans.headline and "With other plants" not in str(rescans)
    assert "rare class 'normal'" in opening(replace(evaluation, rare_class="normal"), target, []).headline
    assert "not tested" in opening(None, target, []).headline


def test_a_comparison_has_the_figures_of_both_papers(pages):
    wanted = {"mcc-in-training-and-held-out.svg", "f1-by-imbalance.svg", "gap-in-loss.svg", "scores-at-3-to-1.csv"}
    assert wanted <= downloads(pages["comparison"]).keys() and "Is the lead significant" in text_of(pages["comparison"])


def test_a_comparison_shows_the_data_and_the_best_method_s_rows_where_it_has_them(leaf_marked, tmp_path):
    model = leaf_marked.trained
    figures = {name: each.value for name, each in model.validation.metrics.items()} | {"loss": 0.1}
    entry = MethodResult("fast", None, model.validation, figures, figures, 0.1, 0.0, 1.0, None, [])
    comparison = Comparison((entry,), (), model.provenance, model.study, model.scored)
    turgor.report(comparison, tmp_path / "page.html")
    assert {"sample-photos.svg", "roc-curves.svg", "score-of-each-plant.svg"} <= downloads(
        tmp_path / "page.html"
    ).keys()


def test_a_value_through_train_and_evaluate(cli, small_trial, tmp_path):
    small_trial.to_csv(tmp_path / "trial.csv", index=False)
    drought_trial(plants=8, days=2, seed=4)[small_trial.columns].to_csv(tmp_path / "new.csv", index=False)
    model, page = tmp_path / "model.turgor", tmp_path / "page.html"
    options = ("--target", "water_potential_mpa", "--method", "plsda", "--no-validate")
    assert cli("train", tmp_path / "trial.csv", *options, "-o", model, "--report", page).code == 0
    assert "was not validated" in text_of(page) and "cross-validation" not in text_of(page)
    assert cli("evaluate", model, tmp_path / "new.csv", "--report", page).code == 0
    assert "on 16 spectra of a test set" in text_of(page)
    assert len(downloads(page)["predicted-against-measured.csv"].splitlines()) == 17


def test_downloads_hold_figures_as_numbers(tmp_path):
    rows = [
        ["Method", "MCC", "Gap", "Epochs"],
        ["=a", Estimate(-0.125, -0.3, 0.2).cell(), NumberCell("-0.5 ± 0.1", value=-0.5, sd=0.1), "-"],
        ["b", "0.4", "–", 3],
    ]
    write_page(tmp_path / "page.html", "", "", Verdict("good", "", {}), [Section("s", [PageTable("t", "", rows)])])
    assert downloads(tmp_path / "page.html")["t.csv"].splitlines() == [
        "Method,MCC,MCC: low,MCC: high,Gap,Gap: sd,Epochs",
        "'=a,-0.125,-0.3,0.2,-0.5,0.1,",
        "b,0.4,,,,,3",
    ]


def test_a_loaded_model_gets_a_page_without_data_and_other_things_none(leaf_marked, tmp_path):
    doubt = Finding("no_group", "warning", "No <b>plants</b> without `group=`.", "Give `date_order='dmy'`.")
    model = replace(turgor.load(leaf_marked.model), findings=(doubt,))
    text = text_of(turgor.report(model, tmp_path / "page.html"))
    assert "Confusion matrix" in text and "holds none of its data" in text and "`" not in text
    assert "No <b>plants</b> without --group" in text and "--date-order dmy (in Python, date_order='dmy' )" in text
    with pytest.raises(turgor.InputError, match="no report on this str"):
        turgor.report("model.turgor", tmp_path / "page.html")
    with pytest.raises(turgor.InputError, match="so it is kept"):
        turgor.report(model, leaf_marked.table)


def test_groups_are_called_what_they_are(pages):
    text = text_of(pages["spectra"])
    assert "Score of each species" in text and "Species tested 24" in text and "24 plants" not in text


def test_a_notebook_shows_names_as_text_and_keeps_its_own_style(spectra_model, leaf_marked, small_trial):
    named = small_trial.assign(stress=small_trial.stress.map(ODD_NAMES))
    of_photos = turgor.explain(leaf_marked.trained, leaf_marked.folder / "3.jpg")
    results = [spectra_model, turgor.evaluate(spectra_model, named), turgor.explain(spectra_model, named), of_photos]
    for result in results:
        assert not re.search("<(script|style|link)", result._repr_html_())
        assert Image.open(io.BytesIO(result.plot()._repr_png_())).width > 400
    assert of_photos._repr_html_().count("<img") == 3 and of_photos.to_frame().id.tolist() == ["3.jpg"]
    assert "&lt;script&gt;" in notebook.html(SimpleNamespace(to_frame=lambda: named[["stress"]]))


def test_a_table_that_is_cut_off_says_so(phone, pages):
    phone.goto(pages["comparison"].as_uri())
    phone.locator(".sideways:visible").first.wait_for()
    cut_off = phone.evaluate(
        "[...document.querySelectorAll('.scroll')].map((it) => it.scrollWidth > it.clientWidth + 1)"
    )
    assert [cue.is_visible() for cue in phone.locator(".sideways").all()] == cut_off and not all(cut_off)


def test_on_a_laptop_the_clicked_photo_is_in_sight(browser, pages):
    page = browser.new_page(viewport={"width": 1280, "height": 620})
    page.goto(pages["photos"].as_uri())
    for plot in page.locator(".points").all():
        plot.evaluate("(plot) => plot.scrollIntoView({block: 'end'})")
        box = page.locator(".viewer li:visible").bounding_box()
        assert 0 <= box["y"] <= 620 - box["height"]
    page.close()


def test_a_report_on_25000_photos_stays_under_20_mb(leaf_marked, tmp_path, monkeypatch):
    """The worst case: square photos of noise, which JPEG can't shrink, and a plant for each."""
    monkeypatch.setattr(photos, "_THOROUGH", replace(photos._THOROUGH, lime_trials=4))
    monkeypatch.setattr("turgor.steps.explain.photos.tsne", lambda features: features[:, :2])
    model, rows, each = leaf_marked.trained, np.arange(25000) % 24, np.arange(25000)
    blocks = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    samples = model.study.samples[rows]
    columns = samples.columns.assign(plant=[f"plant {number}" for number in each])
    samples = replace(samples, inputs=Photos((blocks.repeat(2, 0).repeat(2, 1),) * 25000), columns=columns)
    study = replace(model.study, samples=samples, y=model.study.y[rows], plants=each, named=each >= 0)
    scored = replace(model.scored, rows=each, truth=study.y, plants=each, predictions=model.scored.predictions[rows])
    turgor.report(replace(model, study=study, scored=scored), tmp_path / "page.html")
    assert 5e6 < (tmp_path / "page.html").stat().st_size < 20e6


def test_evidence_has_no_class_s_colour(pages):
    drawings = [svg.lower() for svg in downloads(pages["spectra"]).values() if ">against<" in svg]
    assert drawings and not any(colour.lower() in svg for svg in drawings for colour in COLOURS[:6])
