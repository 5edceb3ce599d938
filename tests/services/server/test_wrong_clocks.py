"""Nothing irreversible follows from the clock alone, and a clock that comes back heals all else."""

import pytest

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.feeds.folder import FolderFeed
from ethostream.services.feeds.settings import FolderSettings
from ethostream.services.inputs.records.arrivals import HELD
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.profiles import load_profile
from ethostream.services.server import retention
from ethostream.services.server.ticks import Ticker
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import take
from ethostream.streams.store.models import LastFit
from tests.support.broker import wait_until
from tests.support.collars import EUI
from tests.support.farm import Farm
from tests.support.pipeline import assert_same
from tests.support.service import Service
from tests.support.wrong_clock import WrongClock

NOW = START + 2 * DAY


class Clocked(Farm):
    def at(self, now):
        """Set the clock, and let the service's tasks go round once."""
        self.now = now
        self.ticker.step()
        for _ in self.retention.sweep(self.handle, now):
            self.engine.poll()
        self.engine.drain()
        return self


@pytest.fixture
def farm(store_url, monkeypatch):
    cows = simulate(Species.CATTLE, animals=3, days=2.1)
    farm = Clocked(store_url, load_profile("cattle"), cows.names.values(), partitions=2)
    farm.ticker, farm.retention = Ticker(farm.store, farm.engine), retention.Retention(farm.store, farm.engine)
    farm.now = NOW
    monkeypatch.setattr(clock, "now", lambda: farm.now)
    fixes = cows.records[FIXES.name][::10].copy()
    farm.later = take(fixes, fixes["time"] > NOW)
    farm.submit(FIXES.name, take(fixes, fixes["time"] <= NOW))
    farm.change(lambda stored: stored.retention.change(keep=30 * DAY))
    farm.engine.drain()
    return farm.at(NOW)


def test_two_months_ahead_for_a_moment_leaves_all_as_it_was(farm):
    before, fixes = farm.results(), farm.rows(FIXES)
    assert farm.at(NOW + 60 * DAY).alerts("silent")
    assert_same(farm.at(NOW).results(), before)
    farm.submit(FIXES.name, farm.later)
    assert len(farm.at(NOW + 3 * HOUR).rows(FIXES)) == len(fixes) + len(farm.later)


def test_a_fix_that_is_dated_by_the_wrong_clock_does_not_bear_it_out(farm):
    stamped = farm.later[:1].copy()
    stamped["time"] = stamped["received"] = NOW + 60 * DAY
    fixes = farm.rows(FIXES)
    farm.submit(FIXES.name, stamped)
    farm.engine.drain()
    assert len(farm.at(NOW + 60 * DAY).rows(FIXES)) == len(fixes) + 1


def test_retention_goes_on_without_fixes_for_as_long_as_the_service_runs(farm, monkeypatch):
    running = retention.time.monotonic_ns() + 1000 * 40 * DAY
    monkeypatch.setattr(retention.time, "monotonic_ns", lambda: running)
    assert len(farm.at(NOW + 40 * DAY).rows(FIXES)) == 3, "each cow's last"


def test_what_was_stamped_ahead_holds_nothing_up(farm):
    ahead = NOW + 60 * DAY
    with farm.at(ahead).handle.writing() as stored:
        stored.models.note_fit("smoother", LastFit(ahead))
        stored.outbox.add("phone", [("A title", "{}")], ahead)
        stored.delete_animal("cow-001", ahead)
    farm.engine.drain()
    farm.at(NOW)
    farm.later["received"] = NOW + MINUTE
    assert len(set(farm.feed({FIXES.name: farm.later}, NOW).rows(FIXES)["animal"])) == 3
    with farm.handle.reading() as stored:
        assert stored.models.last_fit("smoother").time == stored.outbox.after(0, 1)[0].next_attempt == NOW


def test_a_feed_forgets_a_place_that_lies_ahead(farm):
    feed = FolderFeed(
        FolderSettings(population="test", path="."), Gateway(farm.store, farm.engine, 10), farm.population
    )
    feed.remember("polled", NOW + 60 * DAY)
    farm.now = NOW + 61 * DAY
    assert feed.recall_time("polled")
    farm.now = NOW
    assert feed.recall_time("polled") is None


def test_a_clock_that_has_not_been_set_drops_nothing(farm):
    before = farm.results()
    assert_same(farm.at(DAY).at(NOW).results(), before)


def test_a_clock_that_is_two_hours_slow_loses_no_record(tmp_path, store_url):
    wrong, recent = WrongClock(tmp_path), clock.format_time(clock.now() - MINUTE)
    wrong.set(-2 * HOUR)
    with Service(tmp_path / "service", store_url=store_url) as service:
        service.environment |= wrong.environment
        herd, place = service.population(), {"latitude": 50, "longitude": 10}
        service.start("--no-learning")
        herd.post("chirpstack", {"time": recent, "deviceInfo": {"deviceName": "a", "devEui": EUI}, "object": place})
        herd.request("GET", "osmand", params={"id": "b", "timestamp": recent, "lat": 50, "lon": 10})
        assert [each["animal"] for each in herd.get("animals")] == ["a"]
        assert [each["reason"] for each in herd.get("rejected")] == [HELD]
        wrong.set(0)
        wait_until(lambda: [each["last_heard"] for each in herd.get("animals")] == [recent] * 2, "the held fix")
