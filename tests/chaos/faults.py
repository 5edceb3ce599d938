"""What goes wrong. Nothing here restarts a stage: only the servers and commands that an init system would."""

import os
import signal
import sqlite3
import time
from contextlib import closing

from sqlalchemy import select

from ethostream.models.parameters import DAY, HOUR
from ethostream.streams.store.schema.rows import lanes
from tests.chaos.disk import fill
from tests.support.service import children

SESSION_TIMEOUT_S = 6
PARTITION_S = 7, 25
SPARE_HOLDS_LOCKS = """
    SELECT count(*) FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE application_name = 'spare' AND locktype = 'advisory' AND wait_event_type = 'Client'
"""


def next_worker(site):
    site.workers.append(site.workers.pop(0))
    return site.workers[-1]


def stages_process(site, worker):
    found = []
    site.wait(lambda: found.extend(children(worker.process.pid)) or found, "the worker's process")
    return found[0]


def kill_worker(site, rng):
    os.kill(stages_process(site, next_worker(site)), signal.SIGKILL)


def kill_service(site, rng):
    site.service.server.kill()
    site.service.server.start()


def add_or_remove_worker(site, rng):
    if site.spare:
        assert site.spare.stop() == 0
        site.spare = None
        return

    def epochs():
        with site.service.store.reading() as db:
            return sum(db.connection.scalars(select(lanes.c.epoch)))

    before, site.spare = epochs(), site.add_worker(name="spare")
    site.wait(lambda: epochs() > before, "the new worker to take lanes")


def freeze_worker(site, rng, in_transaction=False):
    """The spare worker is frozen, and the others must take its lanes while it sleeps."""
    if not site.spare:
        add_or_remove_worker(site, rng)
        site.wait_for_flow()

    def is_frozen():
        frozen.append(stages_process(site, site.spare))
        os.kill(frozen[-1], signal.SIGSTOP)
        if in_transaction:
            time.sleep(0.03)
            with site.service.store.reading() as db:
                if not db.connection.exec_driver_sql(SPARE_HOLDS_LOCKS).scalar():
                    os.kill(frozen.pop(), signal.SIGCONT)
                    time.sleep(rng.uniform(0, 0.1))
        return frozen

    frozen = []
    try:
        site.wait(is_frozen, "a moment to freeze the worker")
        time.sleep(SESSION_TIMEOUT_S + 1)
        site.wait_for_flow()
    finally:
        for process in frozen:
            os.kill(process, signal.SIGCONT)


def freeze_worker_in_a_transaction(site, rng):
    freeze_worker(site, rng, in_transaction=True)


def restart(server, rng):
    server.kill()
    time.sleep(rng.uniform(0, 5))
    server.start()


def kill_broker(site, rng):
    restart(site.broker, rng)


def kill_database(site, rng):
    restart(site.database, rng)


def partition(link, rng):
    link.cut()
    time.sleep(rng.uniform(*PARTITION_S))
    link.mend(reset=rng.random() < 0.5)


def cut_off_broker(site, rng):
    partition(site.to_broker, rng)


def cut_off_database(site, rng):
    partition(site.to_database, rng)


def step_clock(site, ahead):
    site.clock.set(ahead)
    site.wait_for_flow()
    site.clock.set(0)


def set_clock_two_months_ahead(site, rng):
    step_clock(site, 60 * DAY)


def set_clock_two_hours_back(site, rng):
    step_clock(site, -2 * HOUR)


def fill_disk(site, rng):
    if not site.servers:
        # SQLite would write over its old log for minutes before it needed room.
        with closing(sqlite3.connect(site.disk / "store.db", timeout=60)) as db:
            site.wait(lambda: not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0], "the log to be emptied")
    refusals = site.sender.refusals
    site.wait(lambda: fill(site.disk) and site.sender.refusals > refusals, "a post to be refused")
    time.sleep(rng.uniform(1, 3))
    fill(site.disk).unlink()
    # Both servers may shut down, a few seconds after a write has failed.
    for _ in range(5 if site.servers else 0):
        time.sleep(1)
        for server in site.servers:
            if server.process.poll() is not None:
                server.start()


ON_KAFKA = (
    kill_worker,
    kill_service,
    add_or_remove_worker,
    freeze_worker,
    freeze_worker_in_a_transaction,
    kill_broker,
    kill_database,
    fill_disk,
    cut_off_broker,
    cut_off_database,
    set_clock_two_months_ahead,
    set_clock_two_hours_back,
)
EMBEDDED = (kill_service, fill_disk, set_clock_two_months_ahead, set_clock_two_hours_back)
