"""With an embedding that sees only coarse colour, so that no network is needed."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFilter

import turgor
from turgor.core.samples import Photos, Samples
from turgor.core.task import Fit, Task
from turgor.photos.recipe import PhotoRecipe
from turgor.training.guards import fit_guard, impossible_reasons, widen_guard
from turgor.training.study import make_study

RECIPE = PhotoRecipe(224)


def scene(seed, leaves=40, backdrop=(150, 150, 155)):
    """A drawn potted plant on a slatted bench."""
    rng, image = np.random.default_rng(seed), Image.new("RGB", (224, 224), backdrop)
    draw = ImageDraw.Draw(image)
    for y in range(0, 224, 28):
        draw.line([(0, y), (224, y + 20)], fill=(90, 90, 95), width=3)
    draw.rectangle([85, 160, 140, 215], fill=(160, 85, 55))
    for x, y in rng.integers(25, 165, (leaves, 2)):
        draw.ellipse([x, y, x + 30, y + 16], fill=(60, int(rng.integers(100, 180)), 45))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(0.7)))


def blurred(pixels):
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(4)))


def spoilt(pixels):
    """Each with a word of its reason."""
    return [
        (0 * pixels, "dark"),
        (pixels // 6, "dark"),
        (0 * pixels + 255, "overexposed"),
        ((pixels * 4.0).clip(0, 255).astype(np.uint8), "overexposed"),
        (0 * pixels + 128, "blank"),
        (blurred(pixels), "blurred"),
        ((pixels.mean(axis=2, keepdims=True) * (1.0, 0.85, 0.7)).astype(np.uint8), "foliage"),
        (np.random.default_rng(0).integers(0, 240, pixels.shape, dtype=np.uint8), "grain"),
    ]


def embed(photos):
    return np.array([np.append(RECIPE.prepare(photo).mean(axis=(0, 1)), 100) for photo in photos.sources])


def guarded(study, held_out=None, embedding=embed):
    task = Task(study.samples.inputs, study.y, study.plants, study.target)
    fit = Fit(None, None, np.zeros((len(task), 2)) if held_out is None else held_out, embed=embedding)
    guard, arrays = fit_guard(study, RECIPE, task, fit)
    return SimpleNamespace(kind="photos", recipe=RECIPE, guard=guard, arrays=arrays)


def study_of(photos):
    count = len(photos)
    columns = pd.DataFrame({"stress": np.arange(count) % 2, "plant": np.arange(count)}).astype(str)
    return make_study(Samples(tuple(columns.plant), Photos(tuple(photos)), columns))


def reasons(model, photos):
    pixels = np.stack([RECIPE.prepare(photo) for photo in photos])
    return model.guard.check("photos", pixels, embed(Photos(tuple(pixels))), model.arrays)[0]


def assert_refuses_rubbish(model, pixels):
    photos, words = zip(*spoilt(pixels), strict=True)
    found = reasons(model, photos)
    assert all(word in reason for word, reason in zip(words, found, strict=True)), found


@pytest.fixture(scope="module")
def model():
    return guarded(study_of([scene(seed, 25 + seed) for seed in range(40)]))


def test_new_plants_pass_and_rubbish_does_not(model):
    assert not any(reasons(model, [scene(100 + seed, 28 + seed) for seed in range(30)]))
    assert_refuses_rubbish(model, scene(99))


def test_the_empty_bench_is_refused(model):
    assert "foliage" in reasons(model, [scene(0, leaves=0)])[0]


def test_a_green_cast_in_the_shadows_is_no_small_plant():
    def shaded(seed, leaves):
        pixels = scene(seed, leaves).copy()
        pixels[-8:] = (20, 27, 22)
        return pixels

    model = guarded(study_of([shaded(seed, 3 + seed % 3) for seed in range(30)]))
    assert not any(reasons(model, [shaded(50 + seed, 4) for seed in range(10)]))
    assert "foliage" in reasons(model, [shaded(0, 0)])[0]


def test_a_change_in_quiet_features_is_seen_as_the_head_would_see_it():
    """Features with little spread weigh as much in a head as the others, but hardly move the embedding."""
    rng, study = np.random.default_rng(0), study_of([scene(seed) for seed in range(60)])
    spread = np.repeat([1, 0.05], 50)
    vectors = 5 + rng.normal(size=(80, 100)) * spread
    model, pixels = guarded(study, embedding=lambda _: vectors[:60]), np.stack([scene(0)] * 20)
    usual, changed = (
        model.guard.check("photos", pixels, vectors[60:] + step * (spread < 1), model.arrays)[0] for step in (0, 0.3)
    )
    assert sum(map(bool, usual)) <= 1
    assert all("detail is unlike" in reason for reason in changed)


@pytest.mark.slow
def test_real_plants_under_a_fixed_camera_train_and_the_empty_bench_is_refused(data):
    files = sorted(map(str, (data / "fixed-rig" / "plants").iterdir()))
    plants = np.array([int(file.rsplit("_", 2)[1]) for file in files])
    table = pd.DataFrame({"file": files, "plant": plants, "side": np.where(plants % 2, "odd", "even")})
    model = turgor.train(table[plants != 3], target="side", group="plant", method="fast", validate=False)
    assert model.provenance.plants == 5
    assert set(model.predict(table[plants == 3])["status"]) == {"ok"}
    assert set(model.predict(data / "fixed-rig" / "empty")["status"]) == {"unfamiliar"}


@pytest.mark.slow
def test_junk_in_the_training_data_is_still_refused():
    junk = [photo for photo, _ in spoilt(scene(99))] + [scene(0, leaves=0), scene(98) // 7, blurred(scene(97))]
    model = guarded(study_of([scene(seed) for seed in range(50)] + junk))
    assert_refuses_rubbish(model, scene(96))
    assert all(reasons(model, [scene(0, leaves=0)]))


def test_a_tuned_network_is_calibrated_on_the_plants_that_it_never_saw():
    study = study_of([scene(seed) for seed in range(60)])
    unseen, rng = np.arange(60) >= 57, np.random.default_rng(0)
    vectors = 1 + rng.normal(size=(60, 50)) * np.where(unseen, 0.5, 0.05)[:, None]
    one_class = replace(study, y=0 * study.y)
    model = guarded(one_class, np.where(unseen[:, None], 0, np.nan), lambda _: vectors)
    assert model.guard.limits["unlike"].usual > 0.35


def test_a_widened_guard_takes_a_new_backdrop(model):
    site = np.stack([scene(seed, backdrop=(40, 60, 200)) for seed in range(30)])
    assert all(reasons(model, site)) and not any(impossible_reasons(model, site))
    assert all(impossible_reasons(model, np.stack([0 * site[0], 0 * site[0] + 255, 0 * site[0] + 128])))
    guard, arrays = widen_guard(model, site[:12], embed(Photos(tuple(site[:12]))), np.arange(12))
    widened = SimpleNamespace(guard=guard, arrays=arrays)
    assert np.mean([not reason for reason in reasons(widened, [*site[12:], scene(99)])]) >= 0.9
    assert_refuses_rubbish(widened, scene(99))


@pytest.mark.slow
def test_field_photos_of_unseen_plots(data):
    samples = turgor.read(data / "soybean" / "labels.csv")
    study = make_study(samples[np.arange(0, len(samples), 6)], "wilt", "plot")
    new = study.plants % 3 == 0
    model, photos = guarded(study[~new]), study.samples.inputs[new].sources
    assert np.mean([not reason for reason in reasons(model, photos)]) >= 0.9
    assert_refuses_rubbish(model, RECIPE.prepare(data / "soybean" / "images" / "000016.jpg"))
