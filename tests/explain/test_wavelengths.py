import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import f_classif

import turgor
from turgor.core.samples import Spectra
from turgor.model.builder import GraphBuilder
from turgor.model.runtime import Graph
from turgor.spectra.simulate import drought_trial
from turgor.steps.explain import wavelengths
from turgor.steps.explain.explanation import explain, explain_one, explain_study
from turgor.steps.explain.indices import indices
from turgor.steps.explain.precision import in_single_precision


@pytest.fixture(scope="module")
def milkweed(data):
    """160 real leaves at every 10 nm."""
    samples = turgor.read(data / "milkweed" / "spectra.csv")
    nm = samples.inputs.wavelengths_nm
    bands, rows = (nm % 10 == 0) & (nm >= 400) & (nm <= 2400), np.random.default_rng(0).permutation(len(samples))[:160]
    return samples.inputs.values[rows][:, bands], nm[bands], samples.columns["treatment"].to_numpy()[rows]


@pytest.fixture(scope="module")
def files(tmp_path_factory, small_trial, small_model):
    folder = tmp_path_factory.mktemp("spectra")
    small_model.save(folder / "model.turgor")
    small_trial.to_csv(folder / "trial.csv", index=False)
    return folder / "model.turgor", folder / "trial.csv"


@pytest.mark.parametrize(
    ("method", "dip_nm"), [("auto", 1650), ("plsda", 560), ("forest", 1100), ("cnn", 850), ("sp-net", 2200)]
)
@pytest.mark.slow
def test_a_dip_planted_in_real_spectra_is_found(milkweed, method, dip_nm):
    epochs = 8 if method in ("cnn", "sp-net") else None
    if epochs:
        pytest.importorskip("torch")
    values, nm, _ = milkweed
    dipped = np.arange(len(values)) % 2
    values = values - 0.02 * dipped[:, None] * np.exp(-(((nm - dip_nm) / 10) ** 2) / 2)
    model = turgor.train(
        values[:120], target=dipped[:120], wavelengths_nm=nm, method=method, validate=False, epochs=epochs
    )

    found = explain(model, turgor.read(values[120:], wavelengths_nm=nm)).parts

    assert abs(nm[found.importance.argmax()] - dip_nm) <= 30
    assert found.deletion.ranked > max(0.2, 2 * found.deletion.random)


@pytest.mark.parametrize("method", ["auto", "plsda"])
@pytest.mark.slow
def test_removing_the_top_bands_of_a_real_model_changes_more_predictions_than_removing_others(milkweed, method):
    values, nm, labels = milkweed
    model = turgor.train(values, target=labels, wavelengths_nm=nm, method=method, validate=False)
    importance = explain(model, turgor.read(values, wavelengths_nm=nm)).parts.importance
    top = importance >= np.quantile(importance, 0.9)

    def right_without(bands):
        altered = np.where(bands, values.mean(axis=0), values)
        return np.mean(model.predict(altered, wavelengths_nm=nm, force=True).prediction == labels)

    assert right_without(top) < np.mean([right_without(np.roll(top, shift)) for shift in range(20, 200, 20)]) - 0.05


@pytest.mark.slow
def test_the_brightness_of_leaves_does_not_pull_the_peak_off_a_dip(milkweed):
    values, nm, _ = milkweed
    for dip_nm in range(800, 1300, 50):
        dipped = np.random.default_rng(dip_nm).permutation(80) % 2
        x = values[:80] - 0.02 * dipped[:, None] * np.exp(-(((nm - dip_nm) / 10) ** 2) / 2)
        model = turgor.train(
            x, target=dipped, wavelengths_nm=nm, method="plsda", preprocessing="derivative2", validate=False
        )
        assert abs(nm[wavelengths.importance(model, model.recipe, x).argmax()] - dip_nm) <= 30


def test_a_linear_model_s_evidence_adds_up_to_its_prediction(small_trial):
    model = turgor.train(small_trial, target="water_potential_mpa", method="plsr", preprocessing="none", validate=False)
    values = turgor.read(small_trial).inputs.values
    predicted = model.outputs(values, "scores")[0][:, 0]
    gap = np.abs(predicted - predicted.mean())
    assert wavelengths.evidence(model, model.recipe, values).sum(axis=1) == pytest.approx(gap, abs=0.15 * gap.max())


def test_windows_cover_every_band_and_skip_gaps():
    axis = np.concatenate([np.arange(400, 1000.0), np.arange(1500, 1800, 7.0), [2200]])
    tapers = wavelengths.windows(axis, 30)
    assert tapers.sum(axis=0).min() >= 0.5 and (tapers.max(axis=1) == 1).all()
    assert (tapers[:, axis == 1500] * tapers[:, axis == 999]).max() < 1e-9


@pytest.mark.slow
def test_vip_for_another_method_points_where_scikit_learn_s_pls_does(small_model, small_trial):
    values = np.random.default_rng(0).normal(0.3, 0.01, (72, len(small_model.recipe.bands)))
    dry = (small_trial.stress != "normal").to_numpy()
    values[:, 30] += 0.03 * dry
    table = small_trial.copy()
    table[list(small_model.recipe.bands)] = values
    other = replace(small_model, arrays={name: a for name, a in small_model.arrays.items() if name != "pls/vip"})

    vip = explain(other, turgor.read(table)).parts.vip

    assert vip.argmax() == np.abs(PLSRegression(1).fit(values, dry).x_weights_).argmax() == 30
    assert np.mean(vip**2) == pytest.approx(1)
    assert explain(other, turgor.read(table.drop(columns="stress"))).parts.vip is None


def test_indices_follow_their_definitions_where_the_bands_allow():
    nm = np.arange(400, 1001.0)
    found = indices(Spectra((nm / 1000)[None], tuple(nm.astype(str)), nm))
    assert found == {
        "NDVI": pytest.approx([130 / 1470]),
        "PRI": pytest.approx([-39 / 1101]),
        "WI": pytest.approx([900 / 970]),
    }
    assert indices(Spectra(nm[None], tuple(nm.astype(str)))) == {}


@pytest.mark.slow
def test_an_index_that_fixes_the_label_leaves_the_model_nothing_to_add(small_trial):
    water_index = small_trial["900"] / (0.2 * small_trial["950"] + 0.8 * small_trial["975"])
    table = small_trial.assign(stress=np.where(water_index > water_index.median(), "high", "low"))
    model = turgor.train(table, group="plant", method="plsda")

    why = explain_study(model, model.study, model.scored, model.validation, same_folds=True)
    scores = {each.name: each for each in why.indices.scores}

    assert scores["WI"].score.value > 0.9 > 0.6 > scores["NDVI"].score.value
    assert scores["WI"].model_lead.low <= 0
    own = model.validation.metrics[model.validation.headline].value
    assert scores["NDVI"].model_lead.value == pytest.approx(own - scores["NDVI"].score.value)


@pytest.mark.slow
def test_a_model_is_never_set_against_the_indices_on_rows_that_it_has_learnt(small_model, small_trial):
    same = explain(small_model, turgor.read(small_trial)).indices
    assert same.same_folds and same.model == small_model.validation
    assert explain(small_model, turgor.read(small_trial[:48])).indices.model is None
    rescans = drought_trial(plants=10, days=1, seed=3)
    assert explain(small_model, rescans).indices.model is None
    new = explain(small_model, rescans.assign(plant="new " + rescans.plant)).indices
    assert not new.same_folds and new.model.samples == 10


def test_one_spectrum(small_model, small_trial):
    spectra = turgor.read(small_trial).inputs
    found = json.loads(json.dumps(explain_one(small_model, spectra), allow_nan=False))
    assert len(found["bands"]) == len(found["values"]) == len(found["evidence"]) == len(small_model.recipe.bands)
    assert small_model.predict(small_trial).prediction[0] in found["summary"] and " nm" in found["summary"]
    with pytest.raises(turgor.InputError, match="blank"):
        explain_one(small_model, replace(spectra, values=spectra.values * np.nan))


@pytest.mark.slow
def test_the_command_prints_bands_and_explains_the_named_spectra(cli, files):
    found = json.loads(cli("explain", *files, "--json", "--id", "simulated-0007", "--id", "simulated-0002").out)
    assert found["bands"][0]["band"] == 400 and max(band["importance"] for band in found["bands"]) == 1
    assert [each["id"] for each in found["examples"]] == ["simulated-0007", "simulated-0002"]
    assert {"NDVI", "PRI", "WI", "NDWI"} < {each["name"] for each in found["indices"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "-o PAGE.html"),
        (("--json", "--id", "nobody"), "'nobody'"),
        (("--json", "--layer", "first"), "no layers to show"),
        (("--json", "--target", "tray"), "knows only"),
    ],
)
def test_mistakes_are_named(cli, files, arguments, message):
    done = cli("explain", *files, *arguments)
    assert done.code == 2 and message in done.err


def test_the_page_never_replaces_an_input(cli, files):
    assert "so it is kept" in cli("explain", *files, "-o", files[1]).err


def test_labels_of_another_kind_are_set_aside(small_model, small_trial, caplog):
    found = explain(small_model, turgor.read(small_trial.assign(stress="unknown")))
    assert not any(each.truth for each in found.parts.examples) and "taken as unlabelled" in caplog.text


@pytest.mark.slow
def test_the_function_takes_paths_and_gives_what_the_command_prints(cli, files):
    why = turgor.explain(*files, ids="simulated-0007")
    assert why.to_dict() == json.loads(cli("explain", *files, "--json", "--id", "simulated-0007").out)
    assert why.summary in repr(why) and len(repr(why)) < 160


def test_explaining_can_be_cancelled(files):
    def stop(progress):
        raise turgor.Cancelled

    with pytest.raises(turgor.Cancelled):
        turgor.explain(*files, progress=stop)


def dipped_leaves(seed, depth):
    rng, nm = np.random.default_rng(seed), np.arange(900, 1500.0, 10)
    y = rng.uniform(size=60)
    values = rng.normal(0.4, 0.02, (60, 1)) + rng.normal(0, 0.003, (60, len(nm)))
    return values - depth * y[:, None] * np.exp(-(((nm - 1200) / 12) ** 2) / 2), y, nm


@pytest.mark.parametrize(("seed", "depth"), [(0, 0.03), (1, 0.03), (2, 0), (3, 0)])
@pytest.mark.slow
def test_only_a_region_that_recurs_is_named(seed, depth):
    values, y, nm = dipped_leaves(seed, depth)
    model = turgor.train(values, target=y, wavelengths_nm=nm, method="plsr", components=3, validate=False)
    why = explain(model, values, target=y, wavelengths_nm=nm, independent_rows=True)
    frame = why.to_frame()
    assert [region["peak"] for region in why.to_dict()["regions"]] == ([1200] if depth else [])
    assert why.to_dict()["outcome"] == ("recurs" if depth else "no_skill")
    assert ("1200 nm" in why.summary) == bool(depth) and "strongest" not in why.summary
    assert frame.recurs.any() == bool(depth) and (frame.importance_low < frame.importance_high).any()
    assert frame.correlation.to_numpy() == pytest.approx(np.corrcoef(values.T, y)[-1, :-1], abs=1e-4)
    equation = values @ frame.coefficient + why.to_dict()["pls"]["intercepts"]["coefficient"]
    assert equation == pytest.approx(model.predict(values, wavelengths_nm=nm, force=True).prediction, abs=1e-4)
    assert explain(model, values, wavelengths_nm=nm).to_dict()["outcome"] == "not_refitted"


@pytest.mark.slow
def test_nothing_is_said_to_recur_until_the_plants_are_stated(caplog):
    values, y, nm = dipped_leaves(0, 0.03)
    data = {"target": y, "wavelengths_nm": nm}
    model = turgor.train(values, **data, method="plsr", components=3)
    unstated = explain(model, values, **data).to_dict()
    assert (unstated["outcome"], unstated["regions"]) == ("no_group", None) and "nothing was refitted" in caplog.text
    assert explain(model, values, **data, group=np.arange(60) // 2).to_dict()["outcome"] == "recurs"

    # What was stated in training holds for those very rows, and for no others.
    stated = turgor.train(values, **data, method="plsr", components=3, independent_rows=True)
    assert explain(stated, values, **data).to_dict()["outcome"] == "recurs"
    assert explain(stated, values[1:], target=y[1:], wavelengths_nm=nm).to_dict()["outcome"] == "no_group"


@pytest.mark.slow
def test_rows_are_chosen_by_their_dates_once_the_year_is_given(cli, files, small_trial, tmp_path):
    yearless = small_trial.assign(date=small_trial["date"].str.replace("2025-06-0", "Jun "))
    yearless.to_csv(tmp_path / "trial.csv", index=False)
    done = cli("explain", files[0], tmp_path / "trial.csv", "--json", "--where", "date>=2025-06-04", "--in-year", 2025)
    last_day = small_trial[small_trial["date"] == "2025-06-04"]
    assert json.loads(done.out) == turgor.explain(files[0], last_day).to_dict()


def test_a_band_s_relation_to_unordered_classes_is_that_of_anova():
    values, y, nm = dipped_leaves(0, 0.1)
    names = np.array(list("bac"))[(3 * y).astype(int)]
    model = turgor.train(values, target=names, wavelengths_nm=nm, method="plsda", components=2, validate=False)
    f = f_classif(values, names)[0]
    found = explain(model, values, target=names, wavelengths_nm=nm).to_frame()
    assert found.correlation.to_numpy() ** 2 == pytest.approx(2 * f / (2 * f + 57), abs=1e-4)
    assert {"coefficient_a", "coefficient_c_high"} < set(found)


def test_single_precision_is_used_only_where_it_gives_the_same_scores(small_model, small_trial):
    values = small_trial[[column for column in small_trial if column.isdigit()]].to_numpy(np.float32)
    quick = in_single_precision(small_model, values)
    assert quick.outputs(values, "scores")[0].dtype == np.float32

    builder = GraphBuilder.for_spectra(values.shape[1])
    large = builder.affine(builder.floats(), np.ones((values.shape[1], 2)), np.full(2, 1e9))
    cancelling = replace(
        small_model, graph=Graph(builder.model(scores=builder.op("Sub", large, 1e9)).SerializeToString())
    )
    assert in_single_precision(cancelling, values) is cancelling
