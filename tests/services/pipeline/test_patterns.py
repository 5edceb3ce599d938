"""The patterns job in its window: provisional stays, ids, events and groups."""

import json

import numpy as np
import pytest

from ethostream.models.parameters import DAY
from ethostream.services.base.choices import Species
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.patterns.patterns_job import PatternsJob
from ethostream.services.pipeline.spots import SPOTS
from ethostream.services.profiles import load_profile
from ethostream.services.results import patterns
from ethostream.services.results.source import StoredResults
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.rows import in_order
from tests.support.pipeline import Pipeline, without_ids
from tests.support.stays import from_scratch, itineraries, outcome
from tests.support.tracks import changed, metres_of, track

BIRDS = changed(load_profile("migratory-bird"), tracker=None, alerts=None)


def birds_with(**changes):
    return changed(BIRDS, patterns=changed(BIRDS.patterns, **changes))


def daily(names, *stays):
    """All these animals stay so many days at so many km east."""
    metres = [(1000 * km, 0) for km, days in stays for _ in range(days)]
    return in_order(np.concatenate([track(metres, 86_400, name=name) for name in names]))


def feed_until(pipeline, fixes, day):
    return pipeline.feed({"fixes": fixes[fixes["time"] < START + day * DAY]}, as_of=START + day * DAY)


def stages_of(pipeline):
    with pipeline.store.reading() as db:
        return [
            each["properties"]
            for each in json.loads(patterns.geojson(StoredResults(db.population(pipeline.population))))["features"]
        ]


def events_of(pipeline):
    with pipeline.store.reading() as db:
        return db.population(pipeline.population).events.after()


def test_a_pattern_appears_while_provisional_grows_settles_and_vanishes_under_one_id(tmp_path):
    birds, fixes = Pipeline(tmp_path / "store", BIRDS, "abcd"), daily("abc", (0, 30), (900, 40))
    # The window counts back from the newest stay, so one bird is tracked for longer.
    fixes, seen = in_order(np.concatenate([fixes, daily("d", (5000, 900))])), {}
    for day in (15, 20, 50, 90, 759, 770, 799, 810):
        stages = stages_of(feed_until(birds, fixes, day))
        seen[day] = [(each["pattern"], each["provisional"], each["unfinished_stays"]) for each in stages]
        if day == 759:
            assert [each["min_stay_days"] for each in stages] == [30, 40], "a stay is forgotten whole or not at all"
    assert seen[15] == seen[20] == [(1, True, 3)]
    assert seen[50] == [(1, True, 0), (1, True, 3)]
    assert seen[90] == seen[759] == [(1, False, 0), (1, False, 0)]
    assert (seen[770], seen[799], seen[810]) == ([(1, False, 0)], [(1, False, 0)], [])
    assert [((each.time - START) // DAY, each.kind, each.details.get("changes")) for each in events_of(birds)] == [
        (15, "pattern_appeared", None),
        (50, "pattern_changed", ["stages", "stays"]),
        (90, "pattern_changed", ["provisional"]),
        (770, "pattern_changed", ["stages", "stays"]),
        (810, "pattern_vanished", None),
    ]


def test_an_old_study_keeps_its_patterns_and_says_which_time_they_cover(tmp_path):
    birds = Pipeline(tmp_path / "store", BIRDS, "abc").feed(
        {"fixes": daily("abc", (0, 30), (900, 40))}, START + 4000 * DAY
    )
    with birds.handle.reading() as population:
        found = json.loads(patterns.geojson(StoredResults(population)))
    assert len(found["features"]) == 2
    assert found["window"] == {"start": "2016-01-04T00:00:00Z", "end": "2016-03-14T00:00:00Z"}


def test_the_larger_part_of_a_split_keeps_the_id_and_no_id_is_used_twice():
    def step(previous, *animals):
        found = outcome(BIRDS, itineraries(*animals), previous and previous.document)
        sizes = {each.id: each.properties["passages"] for each in parse(found.document).patterns}
        return found, sizes, sorted((kind.removeprefix("pattern_"), each["pattern"]) for kind, each in found.events)

    together = 7 * [[(0, 20)]]
    first, *_ = step(None, *together)
    split, sizes, told = step(first, *3 * [[(0, 60)]], *4 * [[(0, 20)]])
    assert (sizes, told) == ({1: 4, 2: 3}, [("appeared", 2), ("changed", 1)])
    merged, sizes, told = step(split, *together)
    assert (sizes, told) == ({1: 7}, [("changed", 1), ("vanished", 2)])
    assert step(merged, *together)[2] == []
    assert step(step(merged)[0], *together)[1:] == ({3: 7}, [("appeared", 3)])


def test_a_replay_through_the_window_ends_where_mining_from_scratch_does(tmp_path):
    simulation, profile = simulate(Species.GEESE, animals=8, days=420, seed=2), birds_with(window="250 d")
    fixes, names = simulation.records["fixes"][::5], simulation.names.values()
    replayed = Pipeline(tmp_path / "replayed", profile, names)
    for day in range(30, 421, 30):
        recent = (fixes["time"] >= START + (day - 30) * DAY) & (fixes["time"] < START + day * DAY)
        replayed.feed({"fixes": fixes[recent]}, as_of=START + day * DAY)
    at_once = feed_until(Pipeline(tmp_path / "at once", profile, names), fixes, 420)
    assert replayed.results()["patterns"] == at_once.results()["patterns"]
    assert any(stage["provisional"] for stage in stages_of(replayed))

    spots = replayed.feed({}, as_of=START + 450 * DAY).rows(SPOTS)
    in_window = spots[spots["end"] > START + 200 * DAY]
    assert 0 < len(in_window) < len(spots)
    assert replayed.results()["patterns"] == without_ids(from_scratch(profile, in_window))
    alive = set()
    for event in events_of(replayed):
        assert (event.details["pattern"] in alive) == (event.kind != "pattern_appeared")
        (alive.remove if event.kind == "pattern_vanished" else alive.add)(event.details["pattern"])
    assert alive == {stage["pattern"] for stage in stages_of(replayed)}


def test_reprocessing_under_the_same_profile_keeps_the_patterns_and_their_ids(tmp_path):
    birds, fixes = Pipeline(tmp_path / "store", BIRDS, "abc"), daily("abc", (0, 30))
    before = stages_of(birds.feed({"fixes": fixes}))
    with birds.store.writing() as db:
        db.population(birds.population).reprocess(BIRDS.model_dump_json(), birds.plan.outputs)
    assert stages_of(birds.feed({})) == before != []
    assert len(events_of(birds)) == 1


def test_an_unfinished_stay_is_mined_without_waiting_for_a_tick(tmp_path):
    birds, fixes = Pipeline(tmp_path / "store", BIRDS, "abc"), daily("abc", (0, 30))
    (before,) = stages_of(feed_until(birds, fixes, 20))
    birds.submit("fixes", fixes)
    birds.engine.drain()
    assert [stage["max_stay_days"] for stage in stages_of(birds)] == [before["max_stay_days"] + 10]


def test_unchanged_input_is_not_mined_again(tmp_path, monkeypatch):
    birds = feed_until(Pipeline(tmp_path / "store", BIRDS, "abc"), daily("abc", (0, 30)), 30)
    monkeypatch.setattr(PatternsJob, "run", lambda *_: pytest.fail("mined again"))
    birds.restart()
    assert len(stages_of(birds.feed({}, as_of=START + 31 * DAY))) == 1


@pytest.mark.parametrize("rival", [False, True])
def test_the_stages_go_on_during_mining_and_a_rival_worker_repeats_no_event(tmp_path, monkeypatch, rival):
    birds, fixes, mine = Pipeline(tmp_path / "store", BIRDS, "abc"), daily("abc", (0, 30), (900, 40)), PatternsJob.run

    def interrupted(job, snapshot, previous):
        monkeypatch.undo()
        birds.submit("fixes", fixes)
        while birds.engine.poll():
            pass
        assert len(birds.rows(SPOTS)) == 3
        if rival:
            birds.engine.run_jobs()
        return mine(job, snapshot, previous)

    monkeypatch.setattr(PatternsJob, "run", interrupted)
    assert len(stages_of(feed_until(birds, fixes, 20))) == 2
    assert [event.kind for event in events_of(birds)] == ["pattern_appeared", "pattern_changed"][: 1 if rival else 2]


def test_mining_is_split_by_an_attribute_and_follows_a_change_in_it(tmp_path):
    birds = Pipeline(tmp_path / "store", birds_with(split_by="species"), "abcdefgh")
    birds.feed({"fixes": daily("abcdefgh", (0, 30))})
    assert [(stage["group"], stage["animals"]) for stage in stages_of(birds)] == [(None, 8)]
    with birds.store.writing() as db:
        for name, species in zip("abcdefg", 3 * ["swan"] + 4 * ["brant"], strict=True):
            db.population(birds.population).animals.describe([(name, {"species": species})])
    found = [(stage["group"], "".join(stage["animal_names"])) for stage in stages_of(birds.feed({}))]
    assert found == [("brant", "defg"), ("swan", "abc")]
    with birds.store.reading() as db:
        members = patterns.members(StoredResults(db.population(birds.population))).whole()
    assert members.select("pattern", "animal").rows() == [
        *((2, name) for name in "defg"),
        *((3, name) for name in "abc"),
    ]


def test_a_group_that_explodes_leaves_the_others_their_share_of_the_work():
    spots = itineraries(*3 * [[(2 * site, 1) for site in range(40)]], *3 * [[(100, 20), (110, 20)]])
    profile = birds_with(work_limit=20_000, most_patterns=6)
    found = parse(outcome(profile, spots, groups=dict(enumerate("aaabbb"))).document)
    assert (found.capped, [pattern.group for pattern in found.patterns]) == (True, list("aaaaab"))


def test_the_daily_round_of_simulated_cattle_is_the_first_headline_and_named_for_behaviour(tmp_path):
    simulation, profile = simulate(Species.CATTLE, animals=8, days=4), changed(load_profile("cattle"), tracker=None)
    herd = Pipeline(tmp_path / "store", profile, simulation.names.values())
    stages = [each for each in stages_of(herd.feed({"fixes": simulation.records["fixes"][::3]})) if each["rank"] == 1]
    planted = np.array([(visit.lon, visit.lat) for visit in simulation.routes], [("lon", "f8"), ("lat", "f8")])
    visited = [np.hypot(*metres_of(planted, (each["lon"], each["lat"])).T).argmin() for each in stages]
    assert set(visited) == set(range(5))
    assert set(np.diff(visited) % 5) <= {0, 1}
    names = {(simulation.routes[place].place, each["name"]) for place, each in zip(visited, stages, strict=True)}
    assert {("night camp", "resting"), ("shade", "resting"), ("east pasture", "foraging")} <= names
