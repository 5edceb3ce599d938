"""A population that goes quiet together, and a service that was away, on a clock that the tests move."""

import json

import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.notify.briefing import Briefing
from ethostream.services.notify.dispatch import Dispatch
from ethostream.services.notify.settings import Receiver
from ethostream.services.pipeline.alerts.outages import Outages
from ethostream.services.populations import alerts
from ethostream.services.simulation.tracks import START
from tests.support.farm import watched_farm
from tests.support.tracks import jitter, track

RECEIVER = Receiver(name="r", apprise="json://localhost", at_once="all", gather="1 s")


class Hill:
    """Three collars with a fix every 10 minutes."""

    def __init__(self, path):
        self.farm, self.now = watched_farm(path, "cattle"), START
        self.fixes = np.concatenate([track(jitter(1200, 60), 600, name=name) for name in "abc"])
        self.fixes["received"] = self.fixes["time"]

    def hear(self, since, until):
        self.now = START + until
        heard = (self.fixes["time"] >= START + since) & (self.fixes["time"] <= self.now)
        self.farm.feed({"fixes": self.fixes[heard]}, self.now)

    def wait(self, outages, *times):
        for time in times:
            self.now = START + time
            self.farm.feed({}, self.now)
            outages.look()
            with self.farm.handle.writing() as stored:
                briefing = Briefing(stored, RECEIVER, "https://farm.example.org", self.now + MINUTE // 2)
                Dispatch(briefing, urgent_unsent=False).run()
                briefing.write(stored)

    @property
    def messages(self):
        with self.farm.store.reading() as db:
            return [json.loads(each.payload) for each in db.outbox.unsent("r")]


@pytest.fixture
def hill(tmp_path, monkeypatch):
    hill = Hill(tmp_path / "store")
    monkeypatch.setattr(clock, "now", lambda: hill.now)
    return hill


def test_a_dead_gateway_is_told_once_and_urgently_within_three_intervals_and_so_is_its_return(hill):
    outages = Outages(hill.farm.store)
    hill.hear(0, 12 * HOUR)
    hill.wait(outages, 12 * HOUR, 12 * HOUR + 29 * MINUTE)
    assert (hill.messages, outages.quiet) == ([], {})
    hill.wait(outages, 12 * HOUR + 31 * MINUTE)
    assert list(outages.quiet.values()) == ["test"]
    hill.wait(outages, 14 * HOUR, 20 * HOUR)
    hill.hear(21 * HOUR, 21 * HOUR)
    hill.wait(outages, 21 * HOUR, 21 * HOUR + MINUTE)
    assert [each["title"] for each in hill.messages] == [
        "URGENT, test: out of contact with all collars",
        "test: no longer out of contact with all collars",
    ]
    assert "for 31 min, where something comes at least every 10 min" in hill.messages[0]["body"]
    assert (len(hill.farm.alerts("silent")), outages.quiet) == (3, {})


def test_a_base_station_that_sleeps_every_night_is_no_outage(hill):
    outages = Outages(hill.farm.store)
    for day in range(4):
        hill.hear(day * DAY, day * DAY + 14 * HOUR)
    hill.wait(outages, 3 * DAY + 14 * HOUR, 4 * DAY)
    assert hill.farm.alerts("outage") == []
    hill.wait(outages, 4 * DAY + 6 * HOUR)
    assert len(hill.farm.alerts("outage")) == 1


@pytest.mark.parametrize("cause", ["an import", "one collar", "collars in store"])
def test_a_population_that_should_not_be_heard_has_no_outage(hill, cause):
    outages = Outages(hill.farm.store)
    if cause == "an import":
        hill.fixes["received"] = START + 12 * HOUR + np.arange(len(hill.fixes))
    elif cause == "one collar":
        hill.fixes = hill.fixes[:1200]
    hill.hear(0, 12 * HOUR)
    if cause == "collars in store":
        hill.farm.change(alerts.mark_in_store, list("abc"), hill.now)
    hill.wait(outages, 12 * HOUR, 15 * HOUR)
    assert hill.farm.alerts("outage") == []


def test_a_restart_says_how_long_the_service_was_away_and_does_not_blame_the_gateway(hill):
    outages = Outages(hill.farm.store)
    hill.hear(0, 12 * HOUR)
    hill.wait(outages, 12 * HOUR)
    hill.now += MINUTE
    hill.wait(Outages(hill.farm.store), 12 * HOUR + MINUTE)
    hill.now += 3 * HOUR
    hill.wait(Outages(hill.farm.store), 15 * HOUR + MINUTE, 15 * HOUR + 10 * MINUTE)
    (message,) = hill.messages
    assert message["title"] == "URGENT, test: the service was away"
    assert "away for 3.0 h" in message["body"]


def test_a_clock_that_comes_back_withdraws_the_outage_that_it_made(hill):
    outages = Outages(hill.farm.store)
    hill.hear(0, 12 * HOUR)
    for hill.now in (START + 12 * HOUR, START + 60 * DAY):
        outages.look()
    assert len(hill.farm.alerts("outage")) == 1
    hill.now = START + 12 * HOUR + MINUTE
    outages.look()
    assert (hill.farm.alerts("outage"), outages.quiet) == ([], {})
