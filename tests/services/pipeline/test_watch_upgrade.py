"""Alerts that are open when the watch's state changes its version, and starts afresh at retention's horizon."""

import numpy as np
import pytest
from sqlalchemy import update

from ethostream.models.alerts.episodes import closings_of
from ethostream.models.alerts.handover import handed_over
from ethostream.models.alerts.kinds import FENCE
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.pipeline.watch import TRANSITIONS, WATCH, WatchStage
from ethostream.services.populations import zones
from ethostream.services.server.retention import Retention
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.rows import EARLIEST
from ethostream.streams.store import schema
from tests.support.farm import east, herd_of, watched_farm
from tests.support.tracks import jitter, track
from tests.support.zones import paddock

HOURS = np.arange(0, 240, 0.5)
WALK = 250 * np.sin(2 * HOURS)
UPGRADE, END = START + 7 * DAY, START + 10 * DAY


def cow(name, metres, **fields):
    return track(np.outer(metres, [1, 0]) + jitter(len(HOURS), 5, ord(name)), 1800, name=name, **fields)


@pytest.mark.parametrize("hour", [20, 100], ids=["before the fixes that are kept", "among those before the horizon"])
def test_they_keep_their_ids_and_acknowledgements_and_close_when_their_causes_end(tmp_path, monkeypatch, hour):
    trouble = (hour < HOURS) & (HOURS < 200)
    fixes = np.concatenate(
        [
            cow("a", np.where(hour < HOURS, 100, WALK)),
            cow("b", np.where(trouble, -200, WALK)),
            cow("c", WALK + 1000 * trouble),
            cow("d", WALK, battery_pct=np.where(HOURS < 200, 5, 90)),
            cow("e", WALK)[~trouble],
        ]
    )
    monkeypatch.setattr(clock, "now", lambda: UPGRADE)
    farm = watched_farm(tmp_path / "store", "cattle").change(zones.add, [paddock()], EARLIEST)
    before = farm.feed({"fixes": fixes[fixes["time"] < UPGRADE]}, UPGRADE).alerts()
    before = farm.acknowledge(*(each["id"] for each in before)).alerts()
    farm.change(lambda stored: stored.retention.change(keep=2 * DAY))
    for _ in Retention(farm.store, farm.engine).sweep(farm.handle, UPGRADE):
        farm.engine.poll()

    monkeypatch.setattr(WatchStage, "state_version", 1000)
    farm.restart()
    farm.change(lambda stored: stored.progress(WATCH).mark_dirty(stored.retention.horizon().frozen_before))
    assert farm.feed({}, UPGRADE).alerts() == before

    monkeypatch.setattr(clock, "now", lambda: START + 201 * HOUR)
    after = farm.feed({"fixes": fixes[fixes["time"] >= UPGRADE]}, END).alerts()
    assert [(each["id"], each["acknowledged"]) for each in after] == [
        (each["id"], each["acknowledged"]) for each in before
    ]
    closed = {
        each["animal"]: each["closed"] and (clock.parse_time(each["closed"]) - START) // (2 * HOUR) for each in after
    }
    assert closed == {"a": None, "b": 100, "c": 100, "d": 100, "e": 100}


def test_an_alert_that_stood_for_two_fences_is_parted_without_becoming_news(tmp_path):
    farm, fixes = watched_farm(tmp_path / "store", "cattle"), herd_of(east(200, 600, 605, 600))
    farm.change(zones.add, [paddock()], EARLIEST).feed(fixes).acknowledge(1)
    with farm.store.writing() as db:
        db.connection.execute(update(schema.alerts.alerts).values(zone=None))
    farm.change(zones.add, [paddock("Bog", east=600, half_m=100, keep_out=True)], EARLIEST).feed({})
    assert [bool(each["acknowledged"]) for each in farm.alerts()] == [True, True]


def test_a_signal_that_the_new_state_does_not_share_ends_and_takes_no_later_alert_with_it():
    rows, standing = TRANSITIONS.blank(3), TRANSITIONS.blank(1)
    rows["signal"], rows["time"], rows["began"], rows["opens"] = FENCE, [10, 50, 60], [10, 50, 60], [True, True, False]
    rows["started"][1:] = standing["started"] = standing["cleared"] = 5
    assert handed_over(rows, closings_of(rows), standing).tolist()[:2] == [10, 60]
    assert handed_over(rows[:1], closings_of(rows[:1]), standing).tolist() == [10]
