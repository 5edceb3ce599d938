"""Placeholders, runs of wild fixes, rides, and the radius where the smoother cannot tell."""

import numpy as np
import pytest

from ethostream.services.inputs.files.reader import read_files
from ethostream.services.pipeline.smoother import SmootherStage
from ethostream.services.profiles import load_profile
from ethostream.streams.core.stage import Batch
from tests.support.files import NOW
from tests.support.tracks import jitter, metres_apart, metres_of, smoothed, track

BLANK, ELSEWHERE = (0.0, 1.0039), (-3.7, 40.4)


def failing(where, placeholder, count=300, **timing):
    fixes = track(jitter(count, 5), **timing or {"every_s": 1800})
    fixes["lon"][where], fixes["lat"][where] = placeholder
    return fixes


@pytest.mark.parametrize("placeholder", [BLANK, ELSEWHERE])
@pytest.mark.parametrize("where", [np.r_[20:23], np.r_[20:280], np.r_[4:100], np.r_[20:200:2], np.r_[250:300]])
def test_a_placeholder_never_becomes_true_however_often_it_comes(placeholder, where):
    positions = smoothed(failing(where, placeholder), "sheep")
    assert np.flatnonzero(positions["outlier"]).tolist() == where.tolist()
    assert np.abs(metres_of(positions)).max() < 30


def test_the_radius_grows_while_there_are_only_placeholders():
    radii = smoothed(failing(np.r_[20:280], BLANK), "sheep")["radius95_m"]
    assert radii[10] < 30 < 200 < radii[21] < radii[150] / 5


def test_a_placeholder_is_no_truer_after_a_silence():
    seconds = 1800 * np.arange(60) + 1e7 * (np.arange(60) >= 30)
    positions = smoothed(failing(np.r_[30:50], BLANK, 60, seconds=seconds), "sheep")
    assert np.flatnonzero(positions["outlier"]).tolist() == list(range(30, 50))


@pytest.mark.parametrize(("later_fixes", "outliers"), [(1, [10]), (2, [])])
def test_after_a_silence_it_takes_two_fixes_to_put_a_sheep_far_away(later_fixes, outliers):
    index = np.arange(10 + later_fixes)
    metres = jitter(len(index), 5) + np.outer(index >= 10, [900_000, 0])
    positions = smoothed(track(metres, seconds=1800 * index + 7e5 * (index >= 10)), "sheep")
    assert np.flatnonzero(positions["outlier"]).tolist() == outliers


def test_a_track_that_starts_with_blanks_has_no_position_until_a_true_fix_is_near():
    fixes = failing(np.r_[:20], BLANK, 40)
    positions = smoothed(fixes, "sheep")
    assert np.flatnonzero(positions["outlier"]).tolist() == list(range(20))
    assert np.isnan(positions["lon"][:17]).all()
    assert np.abs(metres_of(positions[17:])).max() < 30

    stage, animals = SmootherStage(load_profile("sheep").smoother), fixes["animal"][:1]
    state = [np.zeros(1, part) for part in stage.layout]
    for batch, has_position in ((fixes[:20], 0), (fixes[20:21], 1)):
        stage.advance(state, Batch(animals, batch))
        assert len(stage.latest(state, animals)) == has_position


def test_a_walk_along_the_equator_is_no_failure():
    fixes = track(np.zeros((30, 2)))
    fixes["lon"], fixes["lat"] = 30 + 1e-4 * np.arange(30), 0
    assert not smoothed(fixes)["outlier"].any()


@pytest.mark.parametrize(("count", "distance"), [(3, 3000), (6, 8000), (3, 130_000), (10, 130_000)])
def test_wild_fixes_that_agree_with_each_other_are_still_wild(count, distance):
    metres = jitter(60, 3) + np.outer(np.arange(60), [25, 0])
    wild = metres.copy()
    wild[30 : 30 + count] = np.array([0, distance]) + jitter(count, 1)
    positions = smoothed(track(wild, 300))
    assert np.flatnonzero(positions["outlier"]).tolist() == list(range(30, 30 + count))
    assert (np.linalg.norm(metres_of(positions) - metres, axis=1) < 2 * positions["radius95_m"]).all()


def test_a_ride_is_followed_fix_by_fix_and_marked():
    metres = jitter(50, 5) + np.outer(np.clip(np.arange(50) - 19, 0, 5), [35_000, 0])
    positions = smoothed(track(metres, 1800), "sheep")
    assert np.abs(metres_of(positions) - metres).max() < 30
    assert np.flatnonzero(positions["carried"]).tolist() == [20, 21, 22, 23, 24]


def test_a_trip_from_the_den_and_back_is_true():
    metres = jitter(40, 5)
    metres[20] = [3000, 0]
    positions = smoothed(track(metres, 3 * 3600), "mammal")
    assert not (positions["outlier"] | positions["carried"]).any()


def test_a_fix_that_the_bird_could_have_flown_to_lies_within_the_radius():
    metres = jitter(40, 10)
    metres[20] = [30_000, 0]
    fixes = track(metres, 3600)
    positions = smoothed(fixes, "soaring-bird")
    assert np.flatnonzero(positions["outlier"]).tolist() == [20]
    assert metres_apart(positions, fixes)[20] < positions["radius95_m"][20]


def test_real_seals_never_swim_faster_than_a_seal_can(real_tracks):
    positions = smoothed(read_files([real_tracks / "weddell" / "argos.csv"], NOW).records["fixes"], "seal-haulout")
    same, seconds = np.diff(positions["animal"]) == 0, np.diff(positions["time"]) / 1e6
    unflagged = same & ~positions["outlier"][1:] & ~positions["outlier"][:-1]
    assert (metres_apart(positions[1:], positions[:-1]) - 3 * seconds)[unflagged].max() < 5000
