"""Long work that goes on while readings are taken."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from turgor.core.errors import InputError, ThreadLimitError, without_parameters
from turgor.core.progress import Cancelled, Progress, log, reporting

_STOP_S = 10


@dataclass
class Job:
    running: bool = True
    progress: Progress | None = None
    error: str = ""


@dataclass
class Jobs:
    latest: dict[str, Job] = field(default_factory=dict)
    """By what each is for."""
    _threads: list[threading.Thread] = field(default_factory=list)
    _starting: threading.Lock = field(default_factory=threading.Lock)
    _stopped: bool = False

    def start(self, name: str, work: Callable[[], object]) -> Job:
        """Unless one of that name is running."""
        with self._starting:
            if name not in self.latest or not self.latest[name].running:
                self.latest[name] = Job()
                thread = threading.Thread(target=self._run, args=[self.latest[name], work], daemon=True)
                self._threads.append(thread)
                thread.start()
            return self.latest[name]

    def stop(self) -> None:
        self._stopped = True
        for thread in self._threads:
            thread.join(_STOP_S)

    def _run(self, job: Job, work: Callable[[], object]) -> None:
        def report(progress: Progress) -> None:
            if self._stopped:
                raise Cancelled
            job.progress = progress

        try:
            with reporting(report):
                work()
        except (InputError, Cancelled, OSError, ThreadLimitError) as error:
            job.error = without_parameters(str(error))
        except Exception:
            log.exception("Work in the background failed.")
            job.error = "It failed unexpectedly. The server's terminal shows why."
        finally:
            job.running = False
