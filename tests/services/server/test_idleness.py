"""No work is done where nothing has changed, and none is missed."""

import pytest

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.pipeline.patterns.patterns_job import PATTERNS
from ethostream.services.pipeline.smoother import POSITIONS
from ethostream.services.profiles import load_profile
from ethostream.services.server import ticks
from ethostream.services.simulation.tracks import START
from ethostream.streams.runtime.barrier import hurry_jobs
from tests.support.farm import Farm, east


@pytest.fixture
def farm(store_url):
    return Farm(store_url, load_profile("cattle"), "ab", partitions=2)


def test_a_population_is_ticked_only_when_a_track_ends_or_a_silence_opens(farm, monkeypatch):
    monkeypatch.setattr(ticks, "TICK_S", 0)
    monkeypatch.setattr(ticks, "LEAST_STEP", 24 * HOUR)
    farm.submit("fixes", east(*range(0, 1200, 20), every_s=60))
    ticker, ticked, ended, silent = ticks.Ticker(farm.store, farm.engine), [], [], []
    for minute in range(60, 8 * 60, 5):
        monkeypatch.setattr(clock, "now", lambda minute=minute: START + minute * MINUTE)
        ticker.step()
        ticked += [minute] * bool(farm.engine.backlog())
        farm.engine.drain()
        ended += [minute] * (len(farm.rows(POSITIONS)) == 60)
        silent += [minute] * len(farm.alerts("silent"))
    assert (ended[0], silent[0]) == (4 * 60, 7 * 60)
    assert ticked == [60, 4 * 60, 7 * 60]


def test_a_new_population_does_not_wait_for_the_next_round_of_ticks(farm, monkeypatch):
    monkeypatch.setattr(ticks, "TICK_S", 3600)
    ticker = ticks.Ticker(farm.store, farm.engine)
    ticker.step()
    with farm.store.writing() as db:
        new = db.add_population("new", load_profile("cattle").model_dump_json()).id
    ticker.step()
    farm.engine.drain()
    with farm.store.handle(new).reading() as stored:
        assert stored.clocks.newest(PATTERNS) == pytest.approx(clock.now(), abs=MINUTE)


def test_a_job_rests_in_proportion_to_its_work_unless_somebody_waits(farm):
    farm.feed({"fixes": east(0, 10, 20)}, START)
    (runner,) = (lane.job for lane in farm.engine.lanes if lane.stage == PATTERNS and lane.job.last_runs)
    farm.change(lambda stored: stored.jobs.mark_stale(PATTERNS))
    ended, _ = runner.last_runs[farm.population]
    runner.last_runs[farm.population] = ended - 10, 2.0
    assert not runner.run_stale(paced=True)
    hurry_jobs(farm.store)
    assert runner.run_stale(paced=True)
