"""Work that repeats in a thread of its own, and goes on after a failure."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from ethostream.services.base import clock
from ethostream.services.base.errors import RemoteError, UnavailableError
from ethostream.streams.core.errors import BrokerError, DatabaseError
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.runtime.jobs import JobRunner, run_jobs

FIRST_RETRY_S = 0.5
STOP_TIMEOUT_S = 10

log = logging.getLogger(__name__)


class PeriodicTask:
    def __init__(
        self,
        name: str,
        work: Callable[[], float],
        *,
        longest_retry_s: float = 5,
        close: Callable[[], None] = lambda: None,
    ) -> None:
        """`work` gives the seconds to wait before it is called again."""
        self.name, self.work, self.longest_retry_s, self.close = name, work, longest_retry_s, close
        self.problem: str | None = None
        self.last_success = EARLIEST
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def _repeat(self) -> None:
        wait_s, retry_s = 0.0, FIRST_RETRY_S
        while not self.stopping.wait(wait_s):
            try:
                wait_s, retry_s = self.work(), FIRST_RETRY_S
            except Exception as error:
                self._report(error)
                wait_s = getattr(error, "retry_after_s", None) or retry_s
                retry_s = min(4 * retry_s, self.longest_retry_s)
            else:
                if self.problem:
                    log.info("%s: working again", self.name)
                self.problem, self.last_success = None, clock.now()
        try:
            self.close()
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        foreseen = isinstance(error, RemoteError | UnavailableError | BrokerError | DatabaseError | OSError)
        problem = str(error) if foreseen else repr(error)
        if problem != self.problem:
            log.warning("%s: %s", self.name, problem, exc_info=not foreseen)
        self.problem = problem


def job_task(runners: Sequence[JobRunner]) -> PeriodicTask:
    """The task that runs one job, on all its partitions."""
    return PeriodicTask(f"the {runners[0].name} job", partial(run_jobs, runners))


def stop_all(tasks: list[PeriodicTask]) -> None:
    """One that does not stop in time is left: all that it has not committed is done again at the next start."""
    for task in tasks:
        task.stopping.set()
    deadline = time.monotonic() + STOP_TIMEOUT_S
    for task in tasks:
        task.thread.join(max(deadline - time.monotonic(), 0))
