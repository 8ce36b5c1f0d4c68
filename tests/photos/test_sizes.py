import numpy as np
import pytest

from turgor.core.samples import PhotoRegion, Photos, digests
from turgor.photos.sizes import may_be_seen, seen_sizes

TRAINING = Photos((b"12345", np.zeros((2, 2, 3), np.uint8)))
NEW = Photos((b"123",))


def arrays_of(photos, earlier):
    return {"seen": digests(photos)} | seen_sizes(photos, earlier)


def test_a_training_photo_is_sought_in_any_form_and_one_of_another_size_is_not(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(b"12345")
    photos = Photos((path, *TRAINING.sources, PhotoRegion(path, (0, 0, 1, 1), (2, 2)), *NEW.sources))
    assert may_be_seen(photos, arrays_of(TRAINING, {})).tolist() == [True, True, True, True, False]


def test_adapting_keeps_the_sizes_of_the_first_training():
    arrays = arrays_of(NEW, arrays_of(TRAINING, {}))
    assert may_be_seen(Photos((*TRAINING.sources, *NEW.sources, b"1")), arrays).tolist() == [True, True, True, False]


@pytest.mark.parametrize("adapted", [False, True])
def test_a_model_stored_without_sizes_seeks_every_photo(adapted):
    arrays = {"seen": digests(TRAINING)}
    assert may_be_seen(TRAINING, arrays_of(NEW, arrays) if adapted else arrays).all()


def test_a_model_without_training_photos_seeks_none():
    assert not may_be_seen(TRAINING, {}).any()
