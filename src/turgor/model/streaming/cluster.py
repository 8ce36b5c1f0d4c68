"""Workers on a Dask cluster."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from turgor.core.errors import InputError, require_extra
from turgor.core.progress import note
from turgor.core.samples import Photos, Spectra
from turgor.model.model import Model
from turgor.model.readings import Readings

T = TypeVar("T")

_CONNECT_S = 10
_POLL_S = 1.0
# Time for Dask to restart a worker.
_WITHOUT_WORKERS_S = 30
# Chunks in flight are held here too, to be written in order.
_MAX_AHEAD = {"spectra": 16, "photos": 2000}


@dataclass(frozen=True)
class Workers:
    start: Callable[[Spectra | Photos], Callable[[], Readings]]
    """Hands over a chunk, and gives the function that waits for its readings."""
    ahead: Callable[[], int]
    """How many chunks to hand over beyond the one that is waited for."""


@contextmanager
def cluster_workers(model: Model, address: str) -> Iterator[Workers]:
    require_extra("cluster", "`scheduler=`")
    from distributed import Client

    # Dask would print a traceback for each try to reconnect.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error

    had_workers = False

    def ask(call: Callable[..., T], *arguments: Any, **options: Any) -> T:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                return call(*arguments, **options)
        except InputError:
            raise
        except Exception as error:  # Dask's errors share no other base
            raise InputError(
                f"The cluster at {address} failed ({error!r}). Check that it runs, with this turgor installed for its "
                "scheduler and its workers, and run this again."
            ) from error

    def start(inputs: Spectra | Photos) -> Callable[[], Readings]:
        visible = []
        if isinstance(inputs, Photos):
            paths = tuple(Path(str(photo)).absolute() for photo in inputs.sources)
            inputs, visible = Photos(paths), [path for path in paths if _readable(path)]
        future = ask(client.submit, _assess, remote, inputs, Photos(tuple(visible)), ours, pure=False)
        return partial(ask, result, future)

    def threads() -> int:
        nonlocal had_workers
        count = sum(ask(client.nthreads).values())
        had_workers |= count > 0
        return count

    def result(future: Any) -> Readings:
        """Dask itself would wait for ever for a new worker."""
        lost_at = None
        while not future.done():
            with suppress(TimeoutError):
                return future.result(_POLL_S)
            if threads() or not had_workers:
                lost_at = None
            elif lost_at is None:
                lost_at = time.monotonic()
                note(f"The cluster at {address} has lost its last worker. Waiting {_WITHOUT_WORKERS_S} s for another.")
            elif time.monotonic() - lost_at > _WITHOUT_WORKERS_S:
                raise InputError(f"The cluster at {address} has no workers left. Start some, and run this again.")
        return future.result()

    with client:
        if not threads():
            note(f"The scheduler at {address} has no workers yet. Waiting for one.")
        ours = version("turgor")
        # As a task, unlike scattered data, the model is sent again if every worker that held it dies.
        remote = ask(client.submit, _receive, model, pure=False)
        yield Workers(start, lambda: min(2 * threads() + 2, _MAX_AHEAD[model.kind]))


def _receive(model: Model) -> Model:
    return model


def _assess(model: Model, inputs: Spectra | Photos, visible: Photos, turgor_version: str) -> Readings:
    if version("turgor") != turgor_version:
        raise InputError(f"A worker has turgor {version('turgor')}. Install {turgor_version} on every worker.")
    # Else a missing mount would pass for a folder of damaged photos.
    for photo in visible.sources:
        if not _readable(Path(str(photo))):
            raise InputError(f"A worker can't read {photo!s}. Give every worker the photos under the same path.")
    return model.assess(inputs)


def _readable(path: Path) -> bool:
    try:
        path.open("rb").close()
    except OSError:
        return False
    return True
