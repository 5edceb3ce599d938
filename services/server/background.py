"""Learning and the long jobs: in threads for a small store, and in a process of their own for a large one.

A process costs 300 MB. But threads take the interpreter from busy stages at each step of a query.
"""

import json
import os
import select
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel

from ethostream.models.parameters import SECOND
from ethostream.services.base import clock
from ethostream.services.base.child_process import ChildProcess, run_child
from ethostream.services.base.errors import UnavailableError
from ethostream.services.learning.learner import Learner
from ethostream.services.pipeline.topology import TOPOLOGY
from ethostream.services.server.periodic_tasks import PATIENCE_S, PeriodicTask, job_task, stop_all
from ethostream.streams.runtime.jobs import LONGEST_RUN_S, JobRunner
from ethostream.streams.store.database import Store

REPORT_S = 1.0
NICENESS = 10
MANY_ANIMALS, COUNT_S = 1000, 5.0
LONGEST_BETWEEN_LOOKS_S = 6 * 3600


class BackgroundConfig(BaseModel):
    """What the background process is to run."""

    store: str
    jobs: Sequence[str]
    learning: bool


class TaskStatus(NamedTuple):
    """A periodic task's name, and its problem if its last try failed."""

    name: str
    problem: str | None


class Background:
    """The background's tasks, as the service sees them."""

    def __init__(self, store: Store, config: BackgroundConfig) -> None:
        self.store, self.config = store, config
        self.needs_process, self.threads = False, list[PeriodicTask]()
        self.process: ChildProcess | None = None
        self.reports: list[TaskStatus] = []
        self.silent_s = 0.0

    def watch(self) -> float:
        """Keep the tasks running, and take their next report. Once in a process, they stay there."""
        if not self.needs_process:
            with self.store.reading() as db:
                self.needs_process = db.has_heard(MANY_ANIMALS)
        if self.needs_process:
            self._stop_threads()
            return self._watch_process()
        self.threads = self.threads or _start_tasks(self.store, self.config)
        # Only the end of a process stops what hangs for good.
        self.needs_process = any(task.check() for task in self.threads)
        self.reports = [TaskStatus(task.name, task.problem) for task in self.threads]
        return COUNT_S

    def _stop_threads(self) -> None:
        stop_all(self.threads)
        self.threads = []

    def _watch_process(self) -> float:
        """Start the process if need be, and take its next report."""
        self.process = self.process or ChildProcess(__name__, self.config, stdout=subprocess.PIPE)
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], REPORT_S)[0]:
            self.silent_s += REPORT_S
            if self.silent_s <= PATIENCE_S:
                return 0
            self.process.kill()
        self.silent_s = 0.0
        if not (line := self.process.stdout.readline()):
            self.close()
            raise UnavailableError("its process has ended, and is started afresh")
        self.reports = [TaskStatus(*each) for each in json.loads(line)]
        return 0

    def close(self) -> None:
        """End the process at once. All that it has not committed is done again at the next start."""
        self._stop_threads()
        if self.process:
            self.process.stop(patience_s=0)
        self.process, self.reports = None, []


def main(config: BackgroundConfig) -> None:
    os.nice(NICENESS)
    tasks = _start_tasks(Store(config.store), config)
    with suppress(BrokenPipeError):
        # Only the end of the process stops a thread that hangs. The service then starts another.
        while not any(task.check() for task in tasks):
            time.sleep(REPORT_S)
            print(json.dumps([TaskStatus(task.name, task.problem) for task in tasks]), flush=True)


def _start_tasks(store: Store, config: BackgroundConfig) -> list[PeriodicTask]:
    partitions = range(store.partitions)
    tasks = [job_task([JobRunner(store, TOPOLOGY, job, part) for part in partitions]) for job in config.jobs]
    if config.learning:
        from ethostream.services.learning.learners import LEARNERS  # Slow to import.

        tasks += [
            PeriodicTask(
                f"learning for the {each.stage}",
                partial(_learn, store, each, {}),
                longest_retry_s=600,
                patience_s=LONGEST_RUN_S,
            )
            for each in LEARNERS
        ]
    for task in tasks:
        task.thread.start()
    return tasks


def _learn(store: Store, learner: Learner, looks: dict[int, tuple[object, float, float]]) -> float:
    """Go once round the populations. `looks` has each one's activity, when that changed, and when it was looked at."""
    failures, now = [], time.monotonic()
    with store.reading() as db:
        activities = db.activity()
    for population, activity in activities.items():
        seen, changed, looked = looks.get(population, (None, 0.0, 0.0))
        changed = changed if activity == seen else now
        # A learner may be waiting for the stages or for its next turn, so it looks again ever more seldom.
        if now - looked < min(looked - changed, LONGEST_BETWEEN_LOOKS_S):
            continue
        try:
            learner.refresh(store.handle(population), clock.now())
            looks[population] = activity, changed, now
        except Exception as error:
            failures.append(error)
    # One population's trouble keeps no other from learning.
    if failures:
        raise failures[0]
    return learner.every / SECOND


if __name__ == "__main__":
    run_child(BackgroundConfig, main)
