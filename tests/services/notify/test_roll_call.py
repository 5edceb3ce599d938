"""The morning's roll call, and the weekly summary."""

import numpy as np

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations import alerts, zones
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.rows import EARLIEST
from tests.support.farm import east
from tests.support.zones import paddock, square

MORNING = 6 * HOUR


def grazing(name, hours, reach_m=100, **fields):
    return east(*[0, reach_m] * hours, every_s=1800, name=name, **fields)


def at(night, time, *tracks):
    night.now, fixes = START + time, np.concatenate(tracks)
    night.feed({"fixes": fixes[fixes["time"] <= night.now]}, as_of=night.now).notify()


def test_the_roll_call_comes_each_morning_also_when_all_is_well(night, phone):
    night.tell(roll_call=True)
    for time in (MORNING - HOUR, MORNING, MORNING + HOUR, DAY + MORNING):
        at(night, time, grazing("a", 40), grazing("b", 40))
    assert phone.titles == ["test: roll call: 2 of 2 heard, all is well"] * 2
    assert (phone.messages[0]["occasion"], phone.messages[0]["alerts"]) == ("digest", [])


def test_it_names_who_was_not_heard_whose_battery_is_low_and_who_has_not_been_to_water(night, phone):
    night.tell(roll_call=True)
    night.change(zones.add, [Zone("Trough", square(180, 0, 2), use="water")], EARLIEST)
    passing, flat = grazing("a", 40, reach_m=280), grazing("b", 40, battery_pct=9)
    at(night, 0, grazing("cow-1", 1))
    night.change(alerts.mark_in_store, ["cow-1"], START + HOUR)
    at(night, DAY + MORNING, passing, flat, grazing("c", 10))
    assert phone.messages[0]["body"].split("\n\n")[:5] == [
        "2 of 3 heard in the last 12 hours. 1 more in transit or in store.",
        "Not heard: c (20.5 h).",
        "Low battery: b (9%).",
        "Not seen at water in the fixes of the last 3 days: b.",
        "Newly silent: c.",
    ]
    assert night.alerts("fence") == []


def test_an_animal_that_was_heard_between_two_silences_is_only_called_silent(night, phone):
    night.tell(roll_call=True)
    fixes = grazing("c", 18)
    broken = fixes[(fixes["time"] < START + 8 * HOUR) | (fixes["time"] > START + 17 * HOUR)]
    at(night, DAY + MORNING, grazing("a", 40), grazing("b", 40), broken)
    assert len(night.alerts("silent")) == 2
    assert "Newly silent: c." in phone.messages[0]["body"]
    assert "heard again" not in phone.messages[0]["body"]


def test_an_archive_has_no_roll_call_and_a_receiver_added_at_noon_waits_for_the_morning(night, phone):
    night.tell(roll_call=True, kinds=["fence"])
    at(night, 12 * HOUR, grazing("a", 20))
    at(night, 40 * DAY + MORNING, grazing("a", 20))
    assert phone.messages == []


def test_the_weekly_summary_has_the_alerts_and_each_paddocks_use_and_rest(night, phone):
    night.tell(summary_on="friday", at_once="none", kinds=["silent"])
    night.change(zones.add, [paddock("Top", east=700), paddock("Bog", east=-5000)], EARLIEST)
    fixes = east(*[0, 100] * 24, *[350, 350], *[600, 700] * 80, every_s=1800)
    at(night, 4 * DAY + MORNING, fixes)
    assert phone.titles == ["test: the week to 8 Jan"]
    assert phone.messages[0]["body"].split("\n\n")[1:3] == [
        "1 alert: 1 over a fence.",
        "Paddocks:\nBog: unused for 4 days or more\nHome: rested 4 days; 1.0 animal-days in the last week\n"
        "Top: in use; 3.2 animal-days in the last week",
    ]
