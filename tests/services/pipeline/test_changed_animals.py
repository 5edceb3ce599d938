"""The alerts job looks only at animals with news, and must find what a look at all of them finds."""

import numpy as np
import pytest

from ethostream.models.parameters import HOUR, MINUTE
from ethostream.services.pipeline.alerts import alerts_job as alert_jobs
from ethostream.services.pipeline.alerts.alerts_job import ALERTS
from ethostream.services.populations import animals, zones
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.grouping import Grouping, Membership
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from tests.support.farm import NAMES, Farm, east, herd_of
from tests.support.pipeline import disordered
from tests.support.tracks import changed
from tests.support.zones import paddock


@pytest.fixture
def farms(tmp_path):
    """Two groups, between which d moves, and g and h in none."""
    profile = changed(load_profile("cattle"), classifier=None, tracker=None, spots=None, patterns=None)
    both = [Farm(tmp_path / name, profile, NAMES).change(zones.add, [paddock()], EARLIEST) for name in "ab"]
    changes = [animals.AnimalChange(animal=name, group=group) for name, group in zip("abcdef", "xxxxyy", strict=True)]
    changes.append(animals.AnimalChange(animal="d", group="y", group_since="2016-01-04T08:00:00Z"))
    for farm in both:
        farm.change(animals.change, changes)
    return both


@pytest.mark.parametrize("seed", range(2))
def test_a_job_that_remembers_agrees_with_one_that_starts_afresh(farms, seed):
    rng, tracks = np.random.default_rng(seed), []
    for name in NAMES:
        # One fix over the fence is a hint, which only the rest of the group can confirm.
        fixes = east(*rng.choice([280, 350], 200, p=[0.8, 0.2]), name=name, hdop=1)
        silence = START + rng.integers(12) * HOUR
        tracks.append(fixes[(fixes["time"] < silence) | (fixes["time"] > silence + rng.choice([0, 7]) * HOUR)])
    remembering, fresh = farms
    seen = set()
    for number, (stream, rows) in enumerate(disordered(herd_of(*tracks), rng, pieces=12)):
        for farm in farms:
            farm.feed({stream: rows}, as_of=START + number * 130 * MINUTE)
        for lane in fresh.engine.lanes:
            lane.job.plans.clear()
        fresh.change(lambda stored: stored.jobs.mark_stale(ALERTS)).engine.drain()
        found, expected = (sorted(str(each | {"id": 0}) for each in farm.alerts()) for farm in farms)
        assert found == expected
        seen |= {(each["kind"], "others of its group" in each["reason"]) for each in remembering.alerts()}
    assert seen >= {("fence", True), ("fence", False), ("silent", False)}


def test_a_fix_that_changes_no_signal_brings_no_other_animal_under_review(farms, monkeypatch):
    farm, reviewed = farms[0], []
    fixes = {name: east(280, 400, 400, 400, 400, name=name, hdop=1) for name in NAMES}
    farm.feed(herd_of(*(each[:4] for each in fixes.values())), as_of=START)
    assert len(farm.alerts("fence")) == len(NAMES)
    monkeypatch.setattr(alert_jobs, "sync_alerts", lambda *arguments: reviewed.append(arguments[4]))

    farm.feed(herd_of(fixes["a"][4:]), as_of=START)
    assert reviewed == []
    farm.feed(herd_of(east(*[400] * 4, *[250] * 5, name="g", hdop=1)[4:]), as_of=START)
    assert reviewed == [{key_of("g"), key_of("h")}]


def test_groups_that_have_shared_an_animal_are_one_circle():
    always = EARLIEST, LATEST
    grouping = Grouping(
        [
            Membership(1, "a", *always),
            *(Membership(2, "a", EARLIEST, 5), Membership(2, "b", 5, LATEST)),
            *(Membership(3, "b", EARLIEST, 7), Membership(3, "c", 7, LATEST)),
            Membership(4, "c", *always),
            Membership(5, "d", *always),
            Membership(6, "e", *always),
            Membership(7, "e", 3, LATEST),
        ]
    )
    components = grouping.components_of(np.arange(1, 9)).tolist()
    assert [components.index(each) for each in components] == [0, 0, 0, 0, 4, 5, 5, 5]
