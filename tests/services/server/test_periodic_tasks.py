"""Work that hangs is ended, and what it held up goes on."""

import threading

from ethostream.services.pipeline.patterns.patterns_job import PATTERNS, PatternsJob
from ethostream.services.profiles import load_profile
from ethostream.services.server import feed_tasks
from ethostream.services.server.periodic_tasks import job_task, stop_all
from ethostream.streams.runtime import jobs
from tests.support.broker import wait_until
from tests.support.pipeline import Pipeline


def test_a_job_that_hangs_is_listed_and_runs_again_when_its_input_changes(store_url, monkeypatch):
    pipeline, released, run = Pipeline(store_url, load_profile("cattle")), threading.Event(), PatternsJob.run
    entered = threading.Event()
    monkeypatch.setattr(PatternsJob, "run", lambda *_: entered.set() or released.wait())
    pipeline.tick(0)
    pipeline.engine.poll()
    (runner,) = (lane.job for lane in pipeline.engine.lanes if lane.stage == PATTERNS)
    task = job_task([runner])
    task.thread.start()
    try:
        assert entered.wait(60)
        assert not task.check()
        assert not runner.give_up_if_hung()
        monkeypatch.setattr(jobs, "LONGEST_RUN_S", 0)
        assert runner.give_up_if_hung()
        monkeypatch.setattr(PatternsJob, "run", run)
        task.patience_s = 0
        assert task.check()
        with pipeline.handle.writing() as stored:
            assert [each.reason for each in stored.rejections.all()] == ["the patterns job has hung"]
            stored.jobs.mark_stale(PATTERNS)
        wait_until(lambda: pipeline.results()[PATTERNS] and not task.problem, "the job to run again")
    finally:
        released.set()
        stop_all([task])


def test_a_feed_that_hangs_is_closed_and_opened_afresh(monkeypatch):
    opened = []

    class Source:
        name = "a source"

        def __init__(self):
            self.closed, self.polled = threading.Event(), threading.Event()
            self.close = self.closed.set
            opened.append(self)

        def poll(self):
            self.polled.set()
            return self.closed.wait() if self is opened[0] else 60

    monkeypatch.setattr(feed_tasks, "LONGEST_POLL_S", 0)
    task = feed_tasks.feed_task(Source)
    task.thread.start()
    assert opened[0].polled.wait(60)
    assert task.check()
    assert opened[0].closed.wait(60)
    wait_until(lambda: opened[1].polled.is_set() and not task.problem, "the new feed to work")
    stop_all([task])
    assert opened[1].closed.is_set()
