import json

import numpy as np
import pytest

from benchmarks import patterns as benchmark
from benchmarks.planted_routes import references
from ethostream.models.parameters import DAY
from ethostream.models.patterns import mining
from ethostream.models.patterns.clusters import clusters_of, space_of
from ethostream.models.patterns.mining import mine
from ethostream.models.patterns.spots import SPOT
from ethostream.services.base.choices import Species
from ethostream.services.pipeline.patterns.pattern_set import parse
from ethostream.services.pipeline.spots import SpotsStage
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.species import simulate
from ethostream.streams.core.stage import run_whole
from tests.support.plain_patterns import Definitions
from tests.support.stays import from_scratch, itineraries
from tests.support.tracks import SPHERE, changed, smoothed

PROFILE = load_profile("migratory-bird")
BIRDS = changed(PROFILE.patterns, one_round=False)


def random_spots(rng, animals, each, sites):
    spots = np.zeros(animals * each, SPOT)
    days = np.cumsum(rng.integers(1, [16, 22], (animals, each, 2)).reshape(animals, -1), axis=1)
    spots["animal"], (spots["time"], spots["end"]) = np.repeat(range(animals), each), DAY * days.reshape(-1, 2).T
    site = (np.tile(range(each), animals) + (rng.random(len(spots)) < 0.2)) % sites
    spots["lon"], spots["lat"] = (
        (179.8 + 3 * site + rng.normal(0, 0.4, len(spots)) + 180) % 360 - 180,
        rng.normal(30, 0.3, len(spots)),
    )
    return spots


def as_sets(patterns):
    return {tuple(frozenset(np.asarray(stage).tolist()) for stage in pattern) for pattern in patterns}


@pytest.mark.parametrize("seed", range(10))
def test_clusters_of_any_subset_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    spots, parameters = (
        random_spots(rng, 80, 4, 2 + seed % 2 * 2),
        changed(BIRDS, site_radius_m=25_000, least_animals=2 + seed),
    )
    space = space_of(spots, parameters.site_radius_m, parameters.stay_tolerance, parameters.least_animals, 10**9)
    definitions = Definitions(spots, DAY, parameters)
    for share in (1, 0.7, 0.4):
        members = np.flatnonzero(rng.random(len(spots)) < share)
        found = [frozenset(cluster.tolist()) for cluster in clusters_of(space, members)]
        assert (set(found), len(found)) == (definitions.clusters(members.tolist()), len(set(found)))


@pytest.mark.parametrize("roost", [None, "9 d"])
def test_the_miner_agrees_with_exhaustive_search(roost):
    lengths = set()
    for seed in range(40):
        spots, parameters = (
            random_spots(np.random.default_rng(seed), 4, 4, 3),
            changed(
                BIRDS, least_animals=2 + seed % 2, longest_roost=roost, longest_journey=f"{15 + seed // 20 * 25} d"
            ),
        )
        expected = Definitions(spots, DAY, parameters).closed_patterns()
        assert as_sets(mine(spots, DAY, parameters).patterns) == expected, seed
        lengths |= set(map(len, expected))
    assert lengths == {1, 2, 3, 4}


def test_the_brant_give_the_reference_patterns(real_tracks):
    reference = json.loads((real_tracks / "brant" / "mined.json").read_text())

    def day(text):
        return np.datetime64(text, "us").astype(np.int64)

    rows = [(int(s["animal"]), day(s["start"]), day(s["end"]) + DAY, s["lon"], s["lat"]) for s in reference["spots"]]
    for parameters in (BIRDS, PROFILE.patterns):
        mined = mine(np.array(rows, SPOT), DAY, parameters)
        assert mined.found == reference["pattern_count"]
        assert as_sets(mined.patterns) == as_sets(reference["closed_patterns"])


def test_cgar_and_cgar_os_agree():
    savings = set()
    for seed in range(20):
        spots = random_spots(np.random.default_rng(seed), 30, 6, 4)
        in_order, worst_first = (mine(spots, DAY, BIRDS, choice) for choice in (False, True))
        assert (in_order.found, as_sets(in_order.patterns)) == (worst_first.found, as_sets(worst_first.patterns))
        savings.add(in_order.work - worst_first.work)
    assert max(savings) > 0


def test_the_papers_tracks_give_the_planted_routes_and_the_patterns_of_plain_python():
    routes = references(20, np.random.default_rng(1))
    run = benchmark.run_product(2000, routes, seed=1)
    assert benchmark.routes_found(routes, run) >= 18
    assert benchmark.routes_found([route[::-1] for route in routes], run) == 0
    few = benchmark.run_product(400, routes, seed=1).mined
    assert not few.capped
    assert as_sets(few.patterns) == benchmark.run_plain(400, routes, seed=1)[0]


def test_the_routes_of_simulated_geese_are_found():
    simulation = simulate(Species.GEESE, animals=10, seed=8)
    spots = run_whole(SpotsStage(PROFILE.spots), smoothed(simulation.records["fixes"], "migratory-bird"))
    finding = parse(from_scratch(PROFILE, spots))
    stages = [
        stage.properties | {"stage": number}
        for pattern in finding.patterns
        for number, stage in enumerate(finding.stages_of(pattern), 1)
    ]
    assert len(stages) == len(simulation.routes)
    for visit in simulation.routes:
        (near,) = (
            stage for stage in stages if SPHERE.inv(stage["lon"], stage["lat"], visit.lon, visit.lat)[2] < 30_000
        )
        assert (near["stage"], near["animals"], near["name"]) == (visit.stage, 5, visit.place.split()[-1])


def test_capped_work_says_so_and_keeps_the_shorter_patterns():
    spots = random_spots(np.random.default_rng(0), 30, 6, 6)
    whole, capped = mine(spots, DAY, BIRDS), mine(spots, DAY, changed(BIRDS, work_limit=5000))
    assert (whole.capped, capped.capped) == (False, True)
    assert 0 < len(capped.patterns[0]) < len(whole.patterns[0])


def test_too_many_patterns_are_cut_to_the_strongest_and_say_so():
    spots = itineraries(*3 * [[(0, 5), (10, 5)]], *5 * [[(20, 5), (30, 5)]], *4 * [[(40, 5), (50, 5)]])
    mined = mine(spots, DAY, changed(BIRDS, most_patterns=2))
    assert (mined.capped, [len(pattern[0]) for pattern in mined.patterns]) == (True, [5, 4])


def test_memory_is_bounded_however_much_work_is_allowed(monkeypatch):
    monkeypatch.setattr(mining, "MOST_STAYS_HELD", 50_000)
    spots = itineraries(*3 * [[(2 * site, 1) for site in range(60)]])
    mined = mine(spots, DAY, changed(BIRDS, work_limit=10**15))
    assert mined.capped
    assert 60 < mined.found < 50_000 / mining.STAYS_A_CANDIDATE


def test_a_crowd_at_one_site_takes_linear_work():
    rng, spots = np.random.default_rng(0), np.zeros(100_000, SPOT)
    spots["animal"], spots["end"] = np.arange(len(spots)), DAY * rng.integers(10, 30, len(spots))
    spots["lon"], spots["lat"] = rng.uniform(-0.5, 0.5, (2, len(spots)))
    mined = mine(spots, DAY, BIRDS)
    assert (mined.capped, [len(stage) for (stage,) in mined.patterns]) == (False, [len(spots)])
    assert mined.work < 10 * len(spots)


def test_comparisons_count_as_work_too():
    # Two animals' many stays are never core, since the third animal is just out of their reach.
    spots = itineraries(*2 * [10_000 * [(0.1, 1)]], [(0.9, 1)])
    assert mine(spots, DAY, changed(BIRDS, work_limit=100_000)).capped


def test_a_round_that_is_made_again_and_again_is_reported_once_from_each_start():
    spots = itineraries(*3 * [30 * [(0, 20), (10, 20), (20, 20)]])
    mined = mine(spots, DAY, PROFILE.patterns)
    routes = sorted([int(spots["lon"][stage[0]]) for stage in pattern] for pattern in mined.patterns)
    assert routes == [[0, 10, 20], [0, 10, 20, 0], [10, 20, 0, 10], [20, 0, 10, 20]]
    assert len(mine(spots, DAY, BIRDS).patterns[0]) > 80
