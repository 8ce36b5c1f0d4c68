import os
import subprocess
import sys

import numpy as np
import pytest

from turgor.photos.cache import FeatureCache

# Fills a cache for ever, trimming it hard, and fails on a wrong answer.
WORKER = """
import itertools, pathlib, sys
import numpy as np
from turgor.photos.cache import FeatureCache
cache = FeatureCache(pathlib.Path(sys.argv[1]), b"maker", max_bytes=40_000)
for turn in itertools.count():
    number = turn * 7 % 20
    assert (cache.fetch(bytes([number]), lambda photo: np.full(1000, photo[0])) == np.full(1000, number)).all()
    cache.trim()
    if turn % 100 == 99:
        print("busy", flush=True)
"""


class Counted:
    def __init__(self):
        self.calls = 0

    def __call__(self, photo):
        self.calls += 1
        return np.full(1000, photo[0] if isinstance(photo, bytes) else photo.shape[0])


def test_a_photo_is_known_by_its_content(tmp_path):
    (tmp_path / "cache").mkdir()
    cache, compute = FeatureCache(tmp_path / "cache", b"maker"), Counted()
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).write_bytes(b"\x05")
        assert cache.fetch(tmp_path / name, compute)[0] == 5
    assert compute.calls == 1
    (tmp_path / "a.jpg").write_bytes(b"\x06")
    assert cache.fetch(tmp_path / "a.jpg", compute)[0] == 6


def test_another_maker_or_shape_is_another_entry(tmp_path):
    compute = Counted()
    for maker, shape in [(b"one", (2, 3, 3)), (b"two", (2, 3, 3)), (b"two", (3, 2, 3))] * 2:
        assert FeatureCache(tmp_path, maker).fetch(np.zeros(shape, dtype=np.uint8), compute)[0] == shape[0]
    assert compute.calls == 3


def test_a_damaged_entry_is_made_again(tmp_path):
    cache = FeatureCache(tmp_path, b"maker")
    cache.fetch(b"\x05", Counted())
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", bytes(4), whole[:404], whole[:-4] + bytes(4)):
        entry.write_bytes(damaged)
        assert cache.fetch(b"\x05", Counted()).tolist() == [5] * 1000


def test_trimming_keeps_what_was_used_last(tmp_path):
    cache, compute = FeatureCache(tmp_path, b"maker", max_bytes=9000), Counted()
    for number in range(5):
        cache.fetch(bytes([number]), compute)
    for entry in tmp_path.iterdir():
        os.utime(entry, (1, 1))
    cache.fetch(b"\x00", compute)
    cache.trim()
    assert len(list(tmp_path.iterdir())) == 2
    cache.fetch(b"\x00", compute)
    assert compute.calls == 5


def test_a_cache_that_cannot_be_written_still_answers(tmp_path):
    assert FeatureCache(tmp_path / "gone", b"maker").fetch(b"\x05", Counted())[0] == 5


@pytest.mark.slow
def test_two_processes_and_a_kill(tmp_path):
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, tmp_path], stdout=subprocess.PIPE) for _ in range(2)]
    try:
        assert [worker.stdout.readline().strip() for worker in workers * 2] == [b"busy"] * 4
        assert [worker.poll() for worker in workers] == [None, None]
    finally:
        for worker in workers:
            worker.kill()
            worker.communicate()
    cache = FeatureCache(tmp_path, b"maker")
    assert all(cache.fetch(bytes([number]), Counted()).tolist() == [number] * 1000 for number in range(20))
