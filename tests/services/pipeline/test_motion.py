"""Simulated collars with a motion sensor, from their records to the tables and alerts that users get."""

import numpy as np
import polars as pl
import pytest

from ethostream.models.behaviour.parameters import FORAGING, RESTING, WALKING
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base.choices import Species
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.learning.behaviour import BehaviourLearner
from ethostream.services.learning.learners import reprocess
from ethostream.services.pipeline.classifier import BEHAVIOUR
from ethostream.services.pipeline.motion import WINDOWS
from ethostream.services.pipeline.tracker import STATES
from ethostream.services.populations import zones
from ethostream.services.profiles import load_profile
from ethostream.services.results import roster
from ethostream.services.results.source import StoredResults
from ethostream.services.server.retention import Retention
from ethostream.services.simulation.accelerometer import LYING_DEAD
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.services.views.export import load_results
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.rows import EARLIEST, LATEST, join, key_of
from tests.support.farm import NAMES, Farm, watched_farm
from tests.support.pipeline import assert_same
from tests.support.sensors import accelerometer, counter, routine, torn
from tests.support.tracks import changed, jitter, track, true_activity
from tests.support.zones import square


def every(minutes, hours):
    return np.arange(0, 60 * hours, minutes) / 60


def in_one_spot(hours, name="a"):
    return track(jitter(len(hours), 7, key_of(name)), seconds=hours * 3600, name=name)


def results_of(farm):
    with farm.handle.reading() as population:
        return load_results(population)


def hours_of(farm, kind):
    return [(name, round(opened / 60), closed and round(closed / 60)) for name, opened, closed in farm.minutes(kind)]


@pytest.fixture
def farm(tmp_path):
    return Farm(tmp_path / "store", changed(load_profile("cattle"), spots=None, patterns=None), NAMES)


@pytest.fixture
def shed(tmp_path):
    housing = [Zone("Shed", square(0, 0, 60), use="housing")]
    return watched_farm(tmp_path / "store", "cattle").change(zones.add, housing, EARLIEST)


def test_an_interval_gets_the_shares_of_its_windows_and_the_tracker_gets_them_too(farm):
    hours = every(1, 6)
    doings = np.where(np.arange(len(hours)) % 30 < 9, FORAGING, RESTING)
    farm.feed({"fixes": in_one_spot(every(30, 6)), "motion": accelerometer("a", hours, doings)})
    assert farm.rows(BEHAVIOUR)["chances"][1:-1, RESTING] == pytest.approx(0.7, abs=0.03)
    assert farm.rows(STATES)["ancillary"][1:-1] == pytest.approx(0.7, abs=0.03)


def test_without_a_classifier_the_tracker_reads_the_windows_itself(tmp_path):
    farm = Farm(tmp_path / "store", load_profile("mammal", tracker={"formulation": "haulout"}), NAMES)
    steps = farm.feed({"fixes": in_one_spot(every(60, 24)), "motion": counter("a", every(5, 24))}).rows(STATES)[10:]
    assert ((steps["ancillary"] > 0.5) == (routine((steps["time"] - START) / HOUR) == RESTING)).all()


def test_an_animal_with_no_fixes_has_a_row_for_each_window_and_a_days_budget(farm):
    found = results_of(farm.feed({"motion": accelerometer("a", every(5, 48))}))
    rows = found["behaviour.csv"].filter(pl.col("behaviour") != "unknown")
    assert (len(rows), rows["distance_m"].count(), rows["coarse"].all(), rows["final"].all()) == (576, 0, True, True)
    day = found["daily.csv"].row(1, named=True)
    assert (day["resting_h"], day["active_h"], day["unknown_h"]) == pytest.approx((12, 12, 0), abs=0.4)
    assert (day["distance_m"], day["displacement_m"], farm.alerts()) == (None, None, [])
    with farm.handle.reading() as population:
        (animal,) = roster.describe(StoredResults(population), [key_of("a")], START)
    assert (animal["position"], animal["behaviour"]["behaviour"]) == (None, "resting")


@pytest.mark.parametrize("as_of", [START + 30 * HOUR, LATEST])
def test_windows_fill_the_time_without_fixes_and_pages_give_the_same_rows(farm, as_of):
    fixed, sensed = every(10, 24), every(5, 30)
    fixes = in_one_spot(fixed[(fixed > 2) & ((fixed < 8) | (fixed > 18))])
    farm.feed({"fixes": fixes, "motion": accelerometer("a", sensed[(sensed < 11) | (sensed > 13)])}, as_of)
    with farm.handle.reading() as population:
        source = StoredResults(population)
        whole, pages, since = source.rows(BEHAVIOUR), [], EARLIEST
        while not pages or pages[-1]["final"].sum() >= 40:
            pages.append(source.one_animal(BEHAVIOUR, key_of("a"), since, LATEST, 40))
            since = int(pages[-1]["time"][-1]) + 1 if len(pages[-1]) else LATEST
        part = source.one_animal(BEHAVIOUR, key_of("a"), START + 7 * HOUR, START + 12 * HOUR)
    assert (whole["time"][1:] == whole["end"][:-1]).all()
    middles, unknown = ((whole["time"] + whole["end"]) / 2 - START) / HOUR, np.isnan(whole["chances"][:, 0])
    assert middles[unknown].round().tolist() == [0, 12]
    assert np.isnan(whole["distance_m"][(middles > 8) & (middles < 18)]).all()
    assert whole["final"][middles > 24].all() == (as_of == LATEST)
    within = (whole["time"] >= START + 7 * HOUR) & (whole["time"] < START + 12 * HOUR)
    assert_same({"pages": join(pages), "part": part}, {"pages": whole, "part": whole[within]})


def test_an_export_does_not_depend_on_how_samples_were_batched_and_has_no_windows_without_them(farm, tmp_path):
    fixes, motion = in_one_spot(every(10, 3)), accelerometer("a", every(5, 3))
    other = Farm(tmp_path / "other", changed(load_profile("cattle"), spots=None, patterns=None), NAMES)
    assert "windows.csv" not in results_of(other.feed({"fixes": fixes}))
    found = results_of(other.feed({"motion": torn(motion, np.random.default_rng(0))}))
    expected = results_of(farm.feed({"fixes": fixes, "motion": motion}))
    assert found["provenance.json"] == expected["provenance.json"]
    assert found["windows.csv"].equals(expected["windows.csv"])


def test_samples_follow_a_deployment_and_count_only_within_it(farm):
    farm.feed({"motion": accelerometer("b", every(5, 6))}).deploy("b", "a", START + 2 * HOUR, START + 4 * HOUR).feed({})
    windows = farm.rows(WINDOWS)
    assert (set(windows["animal"]), len(windows), windows["time"][0]) == ({key_of("a")}, 23, START + 2 * HOUR)


def test_labels_teach_the_sensor_to_find_walking_between_slow_fixes_and_without_any(tmp_path):
    simulation = simulate(Species.CATTLE, animals=3, days=2, seed=1, accelerometers=3)
    records, unseen = simulation.records, key_of("cow-002")
    fixes, truth = records["fixes"], simulation.activities
    records["fixes"] = fixes[
        (fixes["time"] // MINUTE % 30 == 0) & ((fixes["animal"] != unseen) | (fixes["time"] < START + DAY))
    ]
    walks = truth[(truth["activity"] == b"walking") & (truth["animal"] == key_of("cow-001"))][:4]
    watched = records["labels"][: len(walks)].copy()
    watched["animal"], watched["time"], watched["end"], watched["behaviour"] = (
        walks[name] for name in walks.dtype.names
    )
    records["labels"] = join([records["labels"], watched])
    farm = Farm(
        tmp_path / "store", changed(load_profile("cattle"), spots=None, patterns=None), simulation.names.values()
    )
    BehaviourLearner().refresh(farm.feed(records).handle, START + 2 * DAY)
    farm.change(reprocess, None).feed({})

    windows = farm.rows(WINDOWS)
    windows = windows[windows["animal"] == unseen]
    windows["end"] = windows["time"]
    walked, said = true_activity(simulation, windows) == "walking", windows["chances"].argmax(axis=1) == WALKING
    assert 2 * (walked & said).sum() / (walked.sum() + said.sum()) > 0.9
    found = results_of(farm)
    rows = found["behaviour.csv"].filter(pl.col("animal") == "cow-002", pl.col("behaviour") != "unknown")
    assert (set(rows["model_version"]), rows["coarse"].any()) == ({2}, False)
    days = found["daily.csv"].filter(pl.col("animal") == "cow-002")
    # Walks are labelled more often than they happen, which gives them a little too much.
    assert days["walking_h"].sum() == pytest.approx(walked.sum() / 60, rel=0.3)


def test_a_still_sensor_tells_a_dead_cow_from_a_housed_one_in_hours(shed):
    fixed, hours = every(30, 96), every(10, 96)
    fixes = join([in_one_spot(fixed, name) for name in "ab"])
    shed.feed(
        {
            "fixes": fixes,
            "motion": join([accelerometer("a", hours, routine(hours, dies=20)), accelerometer("b", hours)]),
        }
    )
    assert hours_of(shed, "immobile") == [("a", 24, None)]
    assert shed.alerts()[0]["reason"] == "Its motion sensor has shown no movement for 4.0 h."


def test_a_housed_cow_that_feeds_is_never_immobile_though_alone_for_days(shed):
    assert hours_of(shed.feed({"fixes": in_one_spot(every(30, 96))}), "immobile") == [("a", 72, None)]
    shed.feed({"motion": accelerometer("a", every(10, 96))})
    assert [each for each in shed.alerts("immobile") if not each.get("withdrawn")] == []


def test_out_of_doors_an_animal_that_struggles_in_one_spot_is_still_an_alert(tmp_path):
    records = {"fixes": in_one_spot(every(30, 20)), "motion": accelerometer("a", every(10, 20))}
    assert len(watched_farm(tmp_path / "store", "cattle").feed(records).alerts("immobile")) == 1


def test_the_alert_needs_no_fix_ends_when_the_animal_stirs_and_waits_longer_the_next_time(shed):
    hours = every(10, 60)
    asleep = ((hours >= 10) & (hours < 16)) | ((hours >= 30) & (hours < 36)) | (hours >= 48)
    shed.feed({"motion": accelerometer("a", hours, np.where(asleep, LYING_DEAD, FORAGING))}, START + 70 * HOUR)
    assert hours_of(shed, "immobile") == [("a", 15, 17), ("a", 57, None)]
    assert (hours_of(shed, "silent"), shed.alerts("no_fix")) == ([("a", 66, None)], [])


def test_a_nudge_does_not_hide_a_death_and_counts_take_twice_as_long(shed):
    unbroken, counted = np.arange(6 * 360) / 360, every(5, 40)
    nudged = accelerometer("a", unbroken, np.where(np.arange(len(unbroken)) % 200, LYING_DEAD, FORAGING), seconds=10)
    shed.feed({"motion": join([nudged, counter("b", counted, routine(counted - 1e-6, dies=24))])})
    assert hours_of(shed, "immobile") == [("a", 4, None), ("b", 32, None)]


def test_a_housed_cow_in_heat_is_unusually_active(farm):
    hours = every(15, 24 * 6)
    heat = np.where((hours > 24 * 4) & (hours < 24 * 5), FORAGING, routine(hours))
    farm.feed({"motion": join([accelerometer("a", hours, heat), *(accelerometer(name, hours) for name in "bcde")])})
    (alert,) = farm.alerts()
    assert (alert["animal"], alert["kind"], alert["lon"]) == ("a", "high_activity", None)
    assert alert["reason"].startswith("In 24 h its motion sensor showed it active for 1")


def test_retention_drops_samples_and_leaves_later_results_as_they_are(farm, tmp_path):
    hours, horizon = every(10, 24 * 5), START + 3 * DAY
    records = {"fixes": in_one_spot(every(30, 24 * 5)), "motion": accelerometer("a", hours, routine(hours, dies=46))}
    whole = Farm(tmp_path / "whole", changed(load_profile("cattle"), spots=None, patterns=None), NAMES).feed(records)
    now = horizon + DAY
    farm.feed({name: rows[rows["time"] < now][:-3] for name, rows in records.items()}, now)
    farm.change(lambda population: population.retention.change(keep=DAY, reached=now))
    for _ in Retention(farm.store, farm.engine).sweep(farm.handle, now):
        farm.engine.poll()
    farm.restart()
    farm.feed({name: rows[rows["time"] >= horizon] for name, rows in records.items()})
    assert farm.rows(MOTION)["time"].min() >= horizon - 2 * DAY
    found, expected = (
        {name: (rows := each.rows(stage.output))[rows["time"] >= horizon] for name, stage in each.plan.stages.items()}
        for each in (farm, whole)
    )
    assert_same(found, expected)
    assert farm.minutes("immobile") == whole.minutes("immobile") != []
