"""Steps, gaps, stays and distances at any fix rate, with nothing set for it."""

import numpy as np
import polars as pl
import pytest

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.models.patterns.stay_radius import fit_radius
from ethostream.models.states.parameters import DIRECTED, INACTIVE
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.profiles import load_profile
from ethostream.services.views.export import load_results
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.stage import run_whole
from tests.support.pipeline import Pipeline
from tests.support.tracks import changed, jitter, smoothed, track

MINUTES = np.arange(12 * 1440)
SCHEDULES = {
    "hourly at half past": MINUTES[30::60],
    "every 3 hours, each a little late": 180.3 * np.arange(90),
    "every 13 hours": MINUTES[::780],
    "a change of rate": np.r_[MINUTES[:4000:10], MINUTES[4000::240]],
    "a duty cycle": MINUTES[MINUTES % np.where(MINUTES % 1440 < 720, 10, 240) == 0],
    "bursts": MINUTES[MINUTES % 240 < 8],
}


def commuter(minutes, metres_an_hour=1000):
    """It goes east for two days, and then lies still for two."""
    days = np.asarray(minutes) / 1440
    east = 24 * metres_an_hour * (2 * (days // 4) + np.minimum(days % 4, 2))
    return track(np.column_stack([east, 0 * east]) + jitter(len(days), 4), seconds=60 * np.asarray(minutes))


def streams_of(fixes, profile):
    streams = {name: stream.blank() for name, stream in RECORD_STREAMS.items()} | {"fixes": fixes}
    for name, stage in plan_for(PopulationConfig(1, "test", profile.model_dump_json(), {})).stages.items():
        if name in ("smoother", "classifier", "tracker", "spots"):
            streams[stage.output.name] = run_whole(stage, streams[stage.source.name], streams)
    return streams


def tables_of(tmp_path, fixes, profile):
    pipeline = Pipeline(tmp_path / "store", changed(load_profile(profile), alerts=None)).feed({"fixes": fixes})
    with pipeline.handle.reading() as population:
        return load_results(population)


@pytest.mark.parametrize("profile", ["mammal", "cattle"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_every_move_has_the_right_state_once_the_schedule_has_shown(profile, schedule):
    fixes = commuter(SCHEDULES[schedule])
    steps = streams_of(fixes, load_profile(profile))["states"]
    assert (steps["time"][1:] == steps["end"][:-1]).all()
    start, end = ((steps[name] - fixes["time"][0]) / DAY for name in ("time", "end"))
    hours, states = 24 * (end - start), steps["chances"].argmax(axis=1)
    assert not np.isnan(steps["chances"][start > 4]).any()
    for first, state in ((4, DIRECTED), (6, INACTIVE), (8, DIRECTED)):
        own = (start > first + 0.1) & (end < first + 1.9)
        assert np.average(states[own] == state, weights=hours[own]) > 0.9


def test_a_slow_collars_steps_run_from_fix_to_fix_and_a_fast_ones_lie_on_the_grid():
    slow, fast = commuter(SCHEDULES["hourly at half past"]), commuter(MINUTES[2:1000:5])
    assert streams_of(slow, load_profile("mammal"))["states"]["end"].tolist() == slow["time"][1:].tolist()
    steps = streams_of(fast, load_profile("cattle"))["states"]
    assert {*(steps["time"] % (15 * MINUTE)), *(steps["end"] - steps["time"])} == {0, 15 * MINUTE}


def test_a_collar_that_sleeps_through_every_night_leaves_gaps():
    intervals = streams_of(commuter(MINUTES[(MINUTES % 1440 < 720) & (MINUTES % 10 == 0)]), load_profile("cattle"))
    nights = intervals["behaviour"][intervals["behaviour"]["end"] - intervals["behaviour"]["time"] > HOUR]
    assert (len(nights), np.isnan(nights["chances"]).all()) == (11, True)


@pytest.mark.parametrize("profile", ["mammal", "cattle", "seal-haulout"])
def test_a_day_has_its_distance_and_its_displacement(tmp_path, profile):
    minutes = SCHEDULES["every 3 hours, each a little late"]
    days = tables_of(tmp_path, commuter(minutes), profile)["daily.csv"]
    # Days begin at 23:00 UTC here.
    assert days.select("distance_m", "displacement_m").row(5) == pytest.approx((24_000, 24_000), rel=0.03)
    assert days.select("distance_m", "displacement_m").row(7) == pytest.approx((0, 0), abs=300)
    assert days["unknown_h"][1:-1].max() == 0


@pytest.mark.parametrize("profile", ["mammal", "sheep"])
def test_being_carried_is_no_walking_and_has_no_state(tmp_path, profile):
    ride = np.outer(np.clip(np.arange(140) - 60, 0, 3), [40_000, 0])
    tables = tables_of(tmp_path, track(jitter(140, 4) + ride, 1800), profile)
    day = tables["daily.csv"].row(1, named=True)
    assert (day["distance_m"] < 300, day["unknown_h"], round(day["displacement_m"], -3)) == (True, 1.5, 120_000)
    assert tables["states.csv"].filter(state="directed").is_empty()


def test_a_silence_of_years_is_one_row_and_days_without_figures(tmp_path):
    tables = tables_of(tmp_path, commuter(np.r_[MINUTES[:600:5], MINUTES[:600:5] + 1000 * 1440]), "cattle")
    (silence,) = tables["states.csv"].filter(state="unknown").select(pl.col("end") - pl.col("start")).to_series()
    assert silence.days == 999
    assert tables["daily.csv"].select(pl.col("distance_m", "displacement_m").count()).row(0) == (2, 2)


def test_a_stay_has_its_fixes_radius_and_share_of_night(tmp_path):
    # From 18:00 to 06:00 in January at 50° north, in pairs of fixes 30 m either side of a carcass.
    seconds = np.r_[12, 15, np.repeat([18, 21, 24, 27, 30], 2) + np.tile([0, 0.01], 5), 33, 36] * 3600
    east = [-4000, -2000, *np.repeat([30, -30, 30, -30, 30], 2), 2000, 4000]
    (stay,) = tables_of(tmp_path, track([(x, 0) for x in east], seconds=seconds), "mammal")["spots.csv"].to_dicts()
    assert (stay["fixes"], stay["night_share"], stay["radius_m"]) == (10, 1, pytest.approx(30, abs=5))


@pytest.mark.parametrize("every", [30, 180])
def test_the_radius_of_a_stay_follows_the_animals_pace_and_not_the_fix_rate(every):
    radii = [
        fit_radius([smoothed(commuter(np.arange(0, 40 * 1440, every), pace), "mammal")]).stay_radius_m
        for pace in (200, 800)
    ]
    assert radii == pytest.approx([100, 400], rel=0.1)
