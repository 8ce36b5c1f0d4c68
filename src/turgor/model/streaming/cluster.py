"""Workers on a Dask cluster."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from turgor.core.errors import InputError, require_extra
from turgor.core.progress import note
from turgor.core.samples import Photos, Spectra
from turgor.core.version import VERSION
from turgor.model.assessment import Assessment
from turgor.model.scorer import Scorer
from turgor.model.streaming.chunks import Workers

_CONNECT_S = 10
_POLL_S = 1.0
# Time for Dask to restart a worker.
_WITHOUT_WORKERS_S = 30


@contextmanager
def cluster_workers(model: Scorer, address: str) -> Iterator[Workers[Assessment]]:
    require_extra("cluster", "`scheduler=`")
    from distributed import Client

    # Dask would print a traceback for each try to reconnect.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error
    with client:
        cluster = _Cluster(client, address, model)
        yield Workers(cluster.start, cluster.chunks_ahead)


class _Cluster:
    def __init__(self, client: Any, address: str, model: Scorer) -> None:
        self.client = client
        self.address = address
        self.modality = model.modality
        self.had_workers = False
        if not self._thread_count():
            note(f"The scheduler at {address} has no workers yet. Waiting for one.")
        # As a task, unlike scattered data, the model is sent again if every worker that held it dies.
        with self._explaining_failure():
            self.remote_model = client.submit(_receive, model, pure=False)

    def start(self, inputs: Spectra | Photos) -> Callable[[], Assessment]:
        inputs, files = self.modality.for_worker(inputs)
        # In a plain list, Dask would search every path for tasks.
        readable = frozenset(path for path in files if _is_readable(path))
        with self._explaining_failure():
            future = self.client.submit(_assess, self.remote_model, inputs, readable, VERSION, pure=False)
        return partial(self._wait_for, future)

    def chunks_ahead(self) -> int:
        return min(2 * self._thread_count() + 2, self.modality.MAX_CHUNKS_AHEAD)

    def _thread_count(self) -> int:
        with self._explaining_failure():
            count = sum(self.client.nthreads().values())
        if count:
            self.had_workers = True
        return count

    def _wait_for(self, future: Any) -> Assessment:
        """Dask itself would wait for ever for a new worker."""
        lost_at = None
        with self._explaining_failure():
            while not future.done():
                with suppress(TimeoutError):
                    return future.result(_POLL_S)
                if self._thread_count() or not self.had_workers:
                    lost_at = None
                elif lost_at is None:
                    lost_at = time.monotonic()
                    note(
                        f"The cluster at {self.address} has lost its last worker. "
                        f"Waiting {_WITHOUT_WORKERS_S} s for another."
                    )
                elif time.monotonic() - lost_at > _WITHOUT_WORKERS_S:
                    raise InputError(
                        f"The cluster at {self.address} has no workers left. Start some, and run this again."
                    )
            return future.result()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                yield
        except InputError:
            raise
        except Exception as error:  # Dask's errors share no other base
            raise InputError(
                f"The cluster at {self.address} failed ({error!r}). Check that it runs, with this turgor installed for "
                "its scheduler and its workers, and run this again."
            ) from error


def _receive(model: Scorer) -> Scorer:
    return model


def _assess(model: Scorer, inputs: Spectra | Photos, files: frozenset[Path], sender_version: str) -> Assessment:
    """Runs on a worker. The sender could read each of `files`."""
    if sender_version != VERSION:
        raise InputError(f"A worker has turgor {VERSION}. Install {sender_version} on every worker.")
    # Else a missing mount would pass for a folder of damaged photos.
    for path in files:
        if not _is_readable(path):
            raise InputError(f"A worker can't read {path}. Give every worker the photos under the same path.")
    return model.assess(inputs)


def _is_readable(path: Path) -> bool:
    try:
        path.open("rb").close()
    except OSError:
        return False
    return True
