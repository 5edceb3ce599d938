"""Reminders, what ends them, and the second person."""

import re

import numpy as np

from ethostream.services.populations import alerts
from tests.support.farm import east
from tests.support.notifying import STAYS_OUT


def told(phone):
    return [(each["occasion"], "".join(sorted(alert["animal"] for alert in each["alerts"]))) for each in phone.messages]


def id_of(night, animal):
    return next(alert["id"] for alert in night.alerts("fence") if alert["animal"] == animal)


def test_reminders_slow_down_and_stop(night, phone):
    night.tell(digest_at=False, remind_every="20 min", reminders=3)
    night.live(east(200, *[400, 460] * 40), 360, step=10)
    sent = [int(request.headers["Ethostream-Timestamp"]) for request in phone.requests]
    assert np.round(np.diff(sent) / 60).tolist() == [20, 40, 80]
    assert ["last reminder" in message["body"] for message in phone.messages] == [False, False, False, True]


def test_an_acknowledgement_ends_the_reminders_and_taking_it_back_brings_them_back(night, phone):
    night.live(STAYS_OUT, 45)
    night.acknowledge(id_of(night, "a")).live(STAYS_OUT, 105, step=30)
    assert told(phone) == [("opened", "a"), ("reminder", "a")]
    night.change(alerts.acknowledge, [id_of(night, "a")], True).live(STAYS_OUT, 195, step=30)
    assert told(phone)[2:] == [("reminder", "a")]


def test_a_reminder_says_how_far_the_animal_has_got_and_links_to_where_it_is(night, phone):
    fixes = east(200, *range(400, 2000, 100))
    night.live(fixes, 45)
    title, body = (phone.messages[1][part] for part in ("title", "body"))
    assert title == "URGENT, test: a is still over a fence"
    assert re.match(r"a\. Last fix Mon 4 Jan 01:40 CET, (79|80)\d m over the fence: 50\.0000\d, 10\.015", body)
    assert f"mlon={fixes['lon'][8]:.5f}" in body
    assert "ethostream " not in body


def test_an_animal_that_is_back_gets_no_reminder_while_its_alert_waits_to_close(night, phone):
    night.live(east(200, *[400] * 6, 200, 200), 45)
    assert (told(phone), night.alerts("fence")[0]["closed"]) == ([("opened", "a")], None)


def test_acknowledging_one_covers_those_with_it_but_not_one_that_is_elsewhere(night, phone):
    beside, astray = east(200, *[450] * 30, name="b"), east(200, 400, 500, 700, *[900] * 20, name="c")
    fixes = np.concatenate([STAYS_OUT, beside, astray])
    night.live(fixes, 10)
    night.acknowledge(id_of(night, "a")).live(fixes, 70, step=10)
    assert told(phone) == [("opened", "abc"), ("reminder", "c")]


def test_an_acknowledged_animal_is_told_of_again_only_when_it_is_much_further(night, phone):
    fixes = east(200, 400, 400, 500, 700, 850, 1000, 1100, 1200, 1300, 1400, 1500)
    night.live(fixes, 10)
    night.acknowledge(id_of(night, "a")).notify()
    night.live(fixes, 25)
    assert len(phone.messages) == 1
    night.live(fixes, 55)
    assert phone.titles[1:] == ["URGENT, test: a is much further over a fence"]


def test_an_animal_that_follows_an_acknowledged_one_is_news(night, phone):
    fixes = np.concatenate([STAYS_OUT, east(*[200] * 4, 400, 410, 420, name="b")])
    night.live(fixes, 10)
    night.acknowledge(phone.messages[0]["alerts"][0]["id"]).live(fixes, 30)
    assert [[alert["animal"] for alert in message["alerts"]] for message in phone.messages] == [["a"], ["b"]]


def test_a_second_person_hears_only_of_what_nobody_has_answered(night, phone):
    night.tell(unanswered_for="30 min", remind_every=False)
    fixes = np.concatenate([STAYS_OUT, east(200, *[450] * 30, name="b"), east(-200, *[-900] * 30, name="c")])
    night.live(fixes, 25, step=10)
    assert phone.messages == []
    night.acknowledge(id_of(night, "a")).live(fixes, 65, step=10)
    assert told(phone) == [("opened", "c")]
