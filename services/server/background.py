"""Learning and the long jobs, in a process of their own.

In a thread they would take the interpreter from the stages at each step of a query.
"""

import json
import os
import select
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel

from ethostream.models.parameters import SECOND
from ethostream.services.base import clock
from ethostream.services.base.errors import UnavailableError
from ethostream.services.base.logs import start_logging
from ethostream.services.learning.learner import Learner
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.server.periodic_tasks import PeriodicTask, job_task
from ethostream.streams.runtime.jobs import JobRunner
from ethostream.streams.store import catalogue
from ethostream.streams.store.database import Store

REPORT_S = 0.5
NICENESS = 10


class BackgroundConfig(BaseModel):
    store: str
    jobs: Sequence[str]
    learning: bool


class TaskStatus(NamedTuple):
    name: str
    problem: str | None


class Background:
    """The process, as the service sees it."""

    def __init__(self, orders: BackgroundConfig) -> None:
        self.orders = orders
        self.process: subprocess.Popen[bytes] | None = None
        self.reports: list[TaskStatus] = []

    def watch(self) -> float:
        """Start it if need be, and take its next report."""
        if not self.process:
            # In a session of its own, Ctrl-C reaches the service alone.
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            self.process = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, start_new_session=True)
            assert self.process.stdin
            # The store's URL may hold a password, and anyone can read a process's arguments.
            with suppress(BrokenPipeError):
                self.process.stdin.write(f"{self.orders.model_dump_json()}\n".encode())
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], REPORT_S)[0]:
            return 0
        if not (line := self.process.stdout.readline()):
            self.close()
            raise UnavailableError("its process has ended, and is started afresh")
        self.reports = [TaskStatus(*each) for each in json.loads(line)]
        return 0

    def close(self) -> None:
        """All that it has not committed is done again at the next start."""
        if self.process:
            with self.process:
                self.process.kill()
        self.process, self.reports = None, []


def _work(orders: BackgroundConfig) -> None:
    store = Store(orders.store)
    tasks = [
        job_task([JobRunner(store, plan_for, job, part) for part in range(store.partitions)]) for job in orders.jobs
    ]
    if orders.learning:
        from ethostream.services.learning.learners import LEARNERS  # The service itself needs none of them.

        tasks += [
            PeriodicTask(f"learning for the {each.stage}", partial(_learn, store, each), longest_retry_s=600)
            for each in LEARNERS
        ]
    for task in tasks:
        task.thread.start()
    # The pipe closes however the service ends, so no process is left behind.
    while not select.select([sys.stdin], [], [], REPORT_S)[0]:
        print(json.dumps([TaskStatus(task.name, task.problem) for task in tasks]), flush=True)


def _learn(store: Store, learner: Learner) -> float:
    with store.reading() as db:
        populations = catalogue.population_ids(db).values()
    failures = []
    for population in populations:
        try:
            learner.refresh(store, population, clock.now())
        except Exception as error:
            failures.append(error)
    # One population's trouble keeps no other from learning.
    if failures:
        raise failures[0]
    return learner.every / SECOND


if __name__ == "__main__":
    os.nice(NICENESS)
    start_logging()
    with suppress(BrokenPipeError):
        _work(BackgroundConfig.model_validate_json(sys.stdin.readline()))
    os._exit(0)
