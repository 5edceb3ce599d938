"""Work that repeats in a thread of its own, and goes on after a failure."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from ethostream.services.base import clock
from ethostream.services.base.errors import RemoteError, UnavailableError
from ethostream.streams.core.errors import BrokerError, DatabaseError
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.runtime import jobs
from ethostream.streams.runtime.jobs import JobRunner, run_jobs

FIRST_RETRY_S = 0.5
STOP_TIMEOUT_S = 10
PATIENCE_S = 600
MOST_LEFT_BEHIND = 3
GATHER_S, BACKGROUND_POLL_S, LONGEST_IDLE_S = 0.25, 0.5, 1.0

log = logging.getLogger(__name__)


class PeriodicTask:
    """Work that repeats in a thread. One that hangs is left behind by `check`, and a new thread takes its place."""

    def __init__(
        self,
        name: str,
        work: Callable[[], float],
        *,
        longest_retry_s: float = 5,
        patience_s: float = PATIENCE_S,
        close: Callable[[], None] = lambda: None,
        give_up: Callable[[], Callable[[], float]] | None = None,
    ) -> None:
        """`work` gives the seconds to wait before it is called again. After a hang, `give_up` gives new work."""
        self.name, self.work, self.longest_retry_s, self.close = name, work, longest_retry_s, close
        self.patience_s, self.give_up = patience_s, give_up
        self.problem: str | None = None
        self.last_success, self.busy_since = EARLIEST, math.inf
        self.stopping = threading.Event()
        self.left_behind: list[threading.Thread] = []
        self.thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def check(self) -> bool:
        """Say whether the work has hung. If it can be given up, start it afresh."""
        if time.monotonic() - self.busy_since <= self.patience_s:
            return False
        self._report(UnavailableError(f"it has not finished in {self.patience_s:g} s"))
        self.left_behind = [thread for thread in self.left_behind if thread.is_alive()]
        if self.give_up and len(self.left_behind) < MOST_LEFT_BEHIND:
            self.work, self.busy_since = self.give_up(), math.inf
            self.left_behind.append(self.thread)
            self.thread = threading.Thread(target=self._repeat, name=self.name, daemon=True)
            self.thread.start()
        return True

    def _repeat(self) -> None:
        wait_s, retry_s = 0.0, FIRST_RETRY_S
        while not self.stopping.wait(wait_s) and self.thread is threading.current_thread():
            self.busy_since, failure = time.monotonic(), None
            try:
                wait_s = self.work()
            except Exception as error:
                failure = error
            if self.thread is not threading.current_thread():
                return
            self.busy_since = math.inf
            if failure:
                self._report(failure)
                wait_s = getattr(failure, "retry_after_s", None) or retry_s
                retry_s = min(4 * retry_s, self.longest_retry_s)
            else:
                if self.problem:
                    log.info("%s: working again", self.name)
                self.problem, self.last_success, retry_s = None, clock.now(), FIRST_RETRY_S
        try:
            if self.stopping.is_set():
                self.close()
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        foreseen = isinstance(error, RemoteError | UnavailableError | BrokerError | DatabaseError | OSError)
        problem = str(error) if foreseen else repr(error)
        if problem != self.problem:
            log.warning("%s: %s", self.name, problem, exc_info=None if foreseen else error)
        self.problem = problem


def job_task(runners: Sequence[JobRunner], committed: threading.Event | None = None) -> PeriodicTask:
    """The task that runs one job on all its partitions: soon after each commit if told of those, else in turns."""
    name, present = f"the {runners[0].name} job", list(runners)

    def work(own: Sequence[JobRunner]) -> float:
        if not committed:
            return run_jobs(own, BACKGROUND_POLL_S)
        committed.wait(LONGEST_IDLE_S)
        committed.clear()
        return run_jobs(own, GATHER_S)

    def give_up() -> Callable[[], float]:
        for runner in present:
            runner.give_up("has hung")
        present[:] = [JobRunner(each.store, each.topology, each.name, each.partition) for each in present]
        return partial(work, list(present))

    return PeriodicTask(name, partial(work, runners), patience_s=jobs.LONGEST_RUN_S, give_up=give_up)


def stop_all(tasks: list[PeriodicTask]) -> None:
    """One that does not stop in time is left: all that it has not committed is done again at the next start."""
    for task in tasks:
        task.stopping.set()
    deadline = time.monotonic() + STOP_TIMEOUT_S
    for task in tasks:
        task.thread.join(max(deadline - time.monotonic(), 0))
