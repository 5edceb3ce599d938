"""Each kind of alert, through the whole pipeline. At the tracks' place and date the sun is up from 07:20 to 15:30."""

import json
import re

import numpy as np
import pytest
from sqlalchemy import select

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.learning.learners import reprocess
from ethostream.services.populations import animals, zones
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.cattle import FARM
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START, spans
from ethostream.streams.core.records import HAULOUTS
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.store import schema
from ethostream.streams.store.animals import Fate
from tests.support.command import read_csv, succeeds
from tests.support.farm import NAMES, Farm, east, herd_of
from tests.support.pipeline import assert_same, disordered
from tests.support.tracks import changed, jitter, track
from tests.support.zones import paddock, square


@pytest.fixture
def farm(tmp_path):
    return Farm(tmp_path / "store", changed(load_profile("cattle"), tracker=None), NAMES)


@pytest.fixture
def fenced(farm):
    return farm.change(zones.add, [paddock()], EARLIEST)


def test_a_break_out_opens_on_the_second_fix_and_closes_only_when_it_is_back_for_good(fenced):
    fenced.feed(herd_of(east(200, 250, 380, 420, 310, 290, 350, 280, 270, 260, 250)))
    assert fenced.minutes("fence") == [("a", 15, 45)]
    assert re.fullmatch(r"It is 1[12]\d m outside Home\.", fenced.alerts()[0]["reason"])
    assert fenced.alerts()[0]["urgent"]


def test_a_cow_that_is_driven_off_is_reported_however_fast(fenced):
    assert fenced.feed(herd_of(east(0, 0, 6000, 12_000, 18_000, 24_000))).minutes("fence") == [("a", 20, None)]


def test_an_alert_closes_when_the_collar_is_taken_off(fenced):
    fenced.feed(herd_of(east(250, 380, 420))).deploy("a", "a", end=START + HOUR)
    assert fenced.feed({}).minutes("fence") == [("a", 10, 60)]


def test_a_deleted_animals_alerts_do_not_come_back_and_leave_no_event(fenced):
    fenced.names[key_of("A")] = "A"
    fenced.feed(herd_of(*(east(0, 0, 900, 1800, 2700, name=name, received=1) for name in "aA")))
    assert len(fenced.alerts("fence")) == 2
    with fenced.store.writing() as db:
        db.population(fenced.population).delete_animal("a", now=2)
        db.population(fenced.population).jobs.mark_stale("alerts")
    fenced.engine.run_jobs()
    fenced.engine.drain()
    with fenced.store.reading() as db:
        assert db.connection.scalars(select(schema.alerts.alerts.c.animal)).all() == [key_of("A")]
        assert {each.details["animal"] for each in db.population(fenced.population).events.after()} == {"A"}
    assert len(fenced.feed({"fixes": east(0, 0, 900, 1800, 2700, received=3)}).alerts("fence")) == 2


def test_it_does_not_wait_for_the_smoothers_lag(fenced):
    assert fenced.feed(herd_of(east(250, 380, 420)), as_of=START).minutes("fence") == [("a", 10, None)]


@pytest.mark.parametrize(
    "fixes",
    [
        east(290, 310, 315, 295, 318, 312, 320, 290),
        east(0, 0, 900, 0, 0),
        east(5000, 0, 0, 0),
        east(0, 5000, -7000, 0),
        east(0, 0, 20_000, 0, every_s=1800),
        east(280, 400, 400, 280, hdop=20),
    ],
    ids=[
        "grazing on the line",
        "one wild fix",
        "a wild first fix",
        "two wild fixes",
        "a slow collar's wild fix",
        "poor fixes",
    ],
)
def test_noise_is_no_break_out(fenced, fixes):
    assert fenced.feed({"fixes": fixes}).alerts("fence") == []


def test_on_slow_collars_one_good_fix_far_out_or_several_animals_just_out_are_enough(fenced):
    near = [east(200, 345, 200, every_s=1800, name=name) for name in "bcd"]
    assert fenced.feed(herd_of(east(200, 200, 200, 200, 450, 200, every_s=1800), *near[:2])).minutes("fence") == [
        ("a", 120, 150)
    ]
    assert fenced.feed(herd_of(near[2])).minutes("fence")[:3] == [(name, 30, 60) for name in "bcd"]


def test_a_late_fix_withdraws_an_alert_and_a_rewind_keeps_the_others_id(fenced):
    fixes = east(200, 400, 200, 400, *[200] * 30, 400, 420, 440)
    first, second = fenced.feed({"fixes": np.delete(fixes, 2)}).alerts("fence")
    assert fenced.feed({"fixes": fixes}).alerts("fence") == [second]
    assert first["id"] != second["id"]


def test_a_new_zone_leaves_the_past_and_a_move_leaves_only_the_straggler(fenced):
    for name in "ab":
        fenced.change(animals.change, [animals.AnimalChange(animal=name, group="cows")])
    fenced.feed(
        herd_of(
            east(0, 0, 0, 450, 500, 900, 1000, 1000, 1000, 1000), east(*[0] * 10, name="b"), east(*[0] * 10, name="c")
        )
    )
    assert fenced.minutes("fence") == [("a", 20, None)]
    fenced.change(zones.add, [paddock("Top", east=1000)], START + 25 * MINUTE).feed({})
    assert fenced.minutes("fence") == [("a", 20, 35)]
    fenced.change(zones.move, "cows", ["Top"], START + 12 * MINUTE, 20 * MINUTE).feed({})
    assert fenced.minutes("fence") == [("b", 40, None)]
    assert "outside Top, to which its group was moved" in fenced.alerts("fence")[0]["reason"]


def lying(first_hour, last_hour, hours=48, name="a"):
    """It walks on, but for these hours."""
    minutes = np.arange(0, hours * 60, 5)
    walked = np.cumsum(np.where((minutes >= first_hour * 60) & (minutes < last_hour * 60), 0, 40))
    return track(np.outer(walked, [1, 0]) + jitter(len(minutes), 6), 300, name=name)


def test_a_cow_down_in_the_morning_is_reported_that_day_and_a_long_night_is_not(farm):
    down = lying(7, 30)
    down["lon"][150] += 0.1
    ((name, opened, closed),) = farm.feed(herd_of(down, lying(17, 31, name="b"))).minutes("immobile")
    assert (name, opened // 60, closed // 60) == ("a", 14, 30)


def test_repeats_of_one_position_are_no_evidence_of_stillness(farm):
    assert farm.feed(herd_of(track(np.zeros((400, 2)), 300))).alerts("immobile") == []


def test_a_known_haulout_is_no_alarm(tmp_path):
    seals = Farm(tmp_path / "store", changed(load_profile("seal-haulout"), tracker=None))
    assert len(seals.feed(herd_of(track(jitter(200, 300), 7200, argos_class="2"))).alerts("immobile")) == 1
    starts = START + DAY * np.arange(0, 16, 3)
    assert seals.feed({"haulouts": spans(HAULOUTS, "a", starts, starts + DAY)}).alerts("immobile") == []


def test_silence_is_judged_by_the_devices_own_gaps_and_needs_a_tick(farm):
    patchy = track(
        jitter(101, 60),
        seconds=np.r_[0, np.cumsum([300] * 4 + [36_000] + [300] * 4 + [36_000] + [300] * 90)],
        name="b",
    )
    patchy["time"] -= patchy["time"][-1] - (START + 500 * MINUTE)
    farm.feed(herd_of(track(jitter(101, 60), 300), patchy), as_of=START + 14 * HOUR)
    assert [each for each in farm.minutes("silent") if each[1] > 0] == []
    assert farm.feed({}, as_of=START + 15 * HOUR).minutes("silent")[-1] == ("a", 860, None)
    (alert,) = (each for each in farm.alerts("silent") if each["animal"] == "a")

    alive = track([(0, 0)], seconds=[16 * 3600], lon=np.nan, lat=np.nan)
    assert farm.feed(herd_of(alive), as_of=START + 17 * HOUR).minutes("silent")[-1] == ("a", 860, 960)
    assert farm.alerts("silent")[-1]["id"] == alert["id"]


def test_the_end_of_a_run_a_fate_and_a_collar_taken_off_are_no_silence(farm, tmp_path):
    fixes = herd_of(*(track(jitter(60, 60), 300, name=name) for name in "abc"))
    assert Farm(tmp_path / "run", load_profile("cattle"), NAMES).feed(fixes, LATEST).alerts() == []
    farm.change(lambda stored: stored.animals.set_fate("a", Fate("sold", START + 6 * HOUR)))
    farm.deploy("b", "b", end=START + 6 * HOUR)
    assert [each["animal"] for each in farm.feed(fixes, as_of=START + DAY).alerts("silent")] == ["c"]


def test_a_battery_alert_takes_two_low_readings_and_ends_with_a_recharge(farm):
    farm.feed(herd_of(east(*range(8), battery_pct=[20, 12, 18, 14, np.nan, 13, 17, 90])))
    assert farm.minutes("battery") == [("a", 25, 35)]
    assert farm.alerts()[0]["reason"] == "Its battery is at 13%, under 15%."


@pytest.mark.parametrize(
    ("volts", "minute"),
    [
        ([4.15, 4.1, 3.9, 3.7, 3.5, 3.6, 3.45, 3.4], 35),
        ([3.65, 3.65, 3.6, 3.5, 3.2, 3.1], 25),
        ([5.2, 5.2, 5.0, 4.3, 4.2], 20),
        ([3.1, 3.1, 3.0, 2.9, 2.9], None),
        ([3.6, 5.0, 3.6, 3.6, 3.6], None),
    ],
    ids=["lithium-ion", "primary lithium", "three AA", "two AA that are not spent", "one odd reading"],
)
def test_a_collar_that_gives_only_volts_is_held_against_its_own_full_battery(farm, volts, minute):
    farm.feed(herd_of(east(*range(len(volts)), battery_v=volts)))
    assert farm.minutes("battery") == ([("a", minute, None)] if minute else [])


def test_one_long_gap_does_not_lengthen_the_wait_for_silent(farm):
    fixes = track(jitter(60, 60), seconds=np.cumsum([0] + [300] * 20 + [36_000] + [300] * 38))
    assert farm.feed({"fixes": fixes}, as_of=int(fixes["time"][-1]) + 6 * HOUR).minutes("silent")[-1][2] is None


@pytest.mark.parametrize("rules", [None, {"window": "14 d"}], ids=["no alerts", "no fence rule"])
def test_an_acknowledgement_outlives_a_change_of_profile_and_back(fenced, rules):
    (alert,) = fenced.feed(herd_of(east(200, 400, 420))).alerts()
    (answered,) = fenced.acknowledge(alert["id"]).alerts()
    cattle = changed(load_profile("cattle"), tracker=None)
    assert fenced.change(reprocess, changed(cattle, alerts=rules)).feed({}).alerts() == []
    assert fenced.change(reprocess, cattle).feed({}).alerts() == [answered]


def test_many_running_at_night_is_urgent_but_not_one_and_not_by_day(farm):
    def running(name, hour):
        fixes = east(0, 5, 600, 1200, 1205, 1200, name=name)
        fixes["time"] += hour * HOUR
        return fixes

    farm.feed(herd_of(running("a", 1), *(running(name, 12) for name in "abcd")))
    assert farm.alerts("high_activity") == []
    farm.feed(herd_of(running("b", 1), running("c", 1)))
    assert [(each["animal"], each["urgent"]) for each in farm.alerts("high_activity")] == [
        (name, True) for name in "abc"
    ]


def circling(name, grazing_by_day, centre=(0, 0)):
    """It grazes round a ring each day for these times its usual 10 hours."""
    minutes = np.arange(0, len(grazing_by_day) * 1440, 15)
    angle = np.cumsum(np.where(minutes % 1440 < 600 * np.repeat(grazing_by_day, 96), 0.6, 0))
    ring = 120 * np.column_stack([np.cos(angle), np.sin(angle)])
    return track(ring + centre + jitter(len(minutes), 3, key_of(name)), 900, name=name)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_day_unlike_her_own_and_the_herds_is_an_alert_but_not_one_that_all_share(farm):
    usual = [1, 1, 1, 1, 1, 0.5, 1]
    paces = dict.fromkeys("abcdef", usual) | {"g": [1, 1, 1, 0.5, 1, 0.5, 1], "h": [1, 1, 1, 2, 1, 0.5, 1]}
    farm.feed(herd_of(*(circling(name, pace) for name, pace in paces.items())))
    found = [
        (kind, name, opened // 1440)
        for kind in ("low_activity", "high_activity")
        for name, opened, _ in farm.minutes(kind)
    ]
    assert found == [("low_activity", "g", 3), ("high_activity", "h", 3)]
    assert "against its usual" in farm.alerts("low_activity")[0]["reason"]


def test_a_lone_animal_is_held_against_its_own_variation_and_nothing_is_said_of_a_group(tmp_path):
    def alerts_of(name, days):
        alone = Farm(tmp_path / name, changed(load_profile("cattle"), tracker=None), [name])
        return [each for each in alone.feed(herd_of(circling(name, days))).alerts() if "activity" in each["kind"]]

    (alert,) = alerts_of("steady", [1] * 9 + [0.5, 1])
    assert (alert["kind"], "group" in alert["reason"]) == ("low_activity", False)
    assert alerts_of("fickle", [1, 0.5, 1.5, 0.6, 1.4, 1, 0.5, 1.5, 1, 0.5, 1]) == []


def test_an_activity_alert_closes_when_a_day_goes_unmeasured(farm):
    farm.feed(herd_of(circling("a", [1, 1, 1, 0.3]), *(circling(name, [1] * 6) for name in "bcde")))
    ((name, _, closed),) = farm.minutes("low_activity")
    assert (name, closed // 1440) == ("a", 5)


def test_a_collar_whose_scatter_grows_on_a_shelf_is_not_active(farm):
    scatter = np.repeat([8] * 8 + [30] * 2, 96)[:, None] * jitter(960, 1)
    assert farm.feed(herd_of(track(scatter, 900))).alerts("high_activity") == []


def test_an_animal_far_from_its_own_group_is_separated(farm):
    farm.feed(herd_of(*(circling(name, [1]) for name in "abcde"), circling("f", [1], centre=(3000, 0))))
    assert farm.minutes("separated") == [("f", 480, None)]
    farm.change(animals.change, [animals.AnimalChange(animal="f", group="bulls")])
    assert farm.feed({}).alerts("separated") == []


def test_overstaying_and_leaving_the_route_are_off_pattern(farm):
    def rounds(name, *stays):
        places = np.concatenate([np.full(hours * 6, metres) for metres, hours in stays])
        return east(*places, every_s=600, name=name)

    usual = [(0, 2), (500, 2), (1000, 2), (1500, 2)]
    others = [rounds(name, *usual) for name in "abcdef"]
    farm.feed(herd_of(*others, rounds("g", (0, 2), (500, 9)), rounds("h", (0, 2), (500, 2), (-900, 3))))
    reasons = {each["animal"]: each["reason"] for each in farm.alerts("off_pattern")}
    assert reasons.keys() == {"g", "h"}
    assert "no other stays over 2.0 h" in reasons["g"]
    assert "1.9 km from the next stage" in reasons["h"]


def test_run_writes_the_alerts_of_a_season(tmp_path):
    fixes = east(200, 250, 380, 420, 200, 200, 200)
    rows = (f"=cow,{clock.format_time(int(fix['time']))},{fix['lon']},{fix['lat']}" for fix in fixes)
    (tmp_path / "fixes.csv").write_text("\n".join(["animal,time,lon,lat", *rows]))
    (tmp_path / "farm.geojson").write_text(json.dumps(square(0, 0, 300).__geo_interface__))
    summary = succeeds(
        "run", "fixes.csv", "--profile", "cattle", "--fences", "farm.geojson", "--out", "out", cwd=tmp_path
    )
    (alert,) = read_csv(tmp_path / "out" / "alerts.csv")
    assert list(alert.values())[:4] == ["'=cow", "fence", "2016-01-04T00:15:00Z", "2016-01-04T00:30:00Z"]
    assert "1 fence" in summary


@pytest.mark.parametrize("seed", range(2))
def test_a_fenced_herd_gives_the_same_alerts_in_any_order_and_across_restarts(tmp_path, seed):
    herd, rng = simulate(Species.CATTLE, animals=5, days=0.8, seed=seed), np.random.default_rng(seed)
    profile, field = changed(load_profile("cattle"), tracker=None), Zone("Home", square(0, 0, 500, FARM))
    calm, rough = (
        Farm(tmp_path / name, profile, herd.names.values()).change(zones.add, [field], EARLIEST) for name in "ab"
    )
    for stream, rows in disordered(herd.records, rng, pieces=10):
        rough.submit(stream, rows)
        if rng.random() < 0.3:
            rough.restart()
        rough.feed({}, as_of=START)
    assert len(calm.feed(herd.records).alerts("fence")) >= 10
    assert_same(rough.feed({}).results(), calm.results())
