"""Long messages, refusals, and what the notifier costs."""

import json

import pytest
from sqlalchemy import Engine, event

from ethostream.models.parameters import DAY, MINUTE, SECOND
from ethostream.services.notify import channels
from ethostream.services.notify.notices import Notice
from ethostream.services.notify.settings import Receiver
from ethostream.services.pipeline.alerts.alert_sync import announce
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.rows import LATEST, key_of
from tests.support.notifying import STAYS_OUT

PUSHOVER, TELEGRAM = f"pover://{'u' * 30}@{'t' * 30}", "tgram://123456789:abcdefg_hijklmnop/100"


def outbox(night):
    with night.handle.reading() as population:
        return population.outbox.after(0, 100)


@pytest.mark.parametrize(("address", "limit", "counts_title"), [(PUSHOVER, 1024, False), (TELEGRAM, 4096, True)])
def test_a_long_message_is_split_between_lines_to_fit_its_service(address, limit, counts_title):
    lines = [f"cow-{number}: {'its reason, ' * 12}and its place." for number in range(30)]
    notice = Notice("digest", "hill", "hill: digest", ["\n".join(lines[:20]), *lines[20:], "https://farm.example.org"])
    parts = list(channels.payloads(Receiver(name="r", apprise=address), notice))
    assert [part["title"] for part in parts] == [f"hill: digest ({n + 1}/{len(parts)})" for n in range(len(parts))]
    assert max(len(part["body"]) + len(part["title"]) * counts_title for part in parts) <= limit
    assert [line for part in parts for line in part["body"].splitlines() if line][:-1] == lines


def test_a_message_of_very_many_parts_is_cut_short_and_keeps_its_link():
    bodies = channels.split(["word " * 2000, "https://farm.example.org"], 160)
    assert (len(bodies), max(map(len, bodies))) == (8, 159)
    assert bodies[-1].endswith("\nhttps://farm.example.org")


@pytest.mark.parametrize("by_apprise", [False, True])
def test_what_is_refused_for_good_is_given_up_and_holds_back_no_reminder(night, phone, by_apprise):
    if by_apprise:
        night.tell(webhook=None, apprise=phone.url.replace("http", "json"))
    phone.status = 413
    night.live(STAYS_OUT, 25)
    assert [(each.given_up, each.attempts, "413" in each.problem) for each in outbox(night)] == [(True, 1, True)]
    assert night.notifier.problem
    phone.status = 200
    night.live(STAYS_OUT, 45)
    assert (phone.titles, night.notifier.problem) == (["URGENT, test: a is still over a fence"], None)


def test_a_wrong_password_is_tried_for_two_days(night, phone):
    night.tell(digest_at=False, remind_every=False)
    phone.status = 401
    night.live(STAYS_OUT, 10)
    for _ in range(11):
        night.now += DAY // 6
        night.notify()
    assert not outbox(night)[0].given_up
    night.now += DAY
    night.notify()
    assert outbox(night)[0].given_up


def count_statements(night, work):
    statements = []
    event.listen(Engine, "before_cursor_execute", note := lambda *given: statements.append(given[2]))
    work()
    event.remove(Engine, "before_cursor_execute", note)
    return [each for each in statements if not each.startswith("BEGIN")]


def test_an_idle_round_is_one_query_however_many_populations_there_are(night):
    with night.store.writing() as db:
        for number in range(20):
            db.add_population(f"idle-{number}", db.population(night.population).profile)
    night.live(STAYS_OUT, 15)
    night.now += 40 * SECOND
    assert len(count_statements(night, night.notifier.step)) == 1
    night.now += 2 * MINUTE
    assert len(count_statements(night, night.notifier.step)) == 3


def test_two_thousand_alerts_at_once_are_one_message_and_a_few_statements(night, phone):
    night.now = START + 10 * MINUTE
    night.notify()
    names = [f"ewe-{number}" for number in range(2000)]
    with night.handle.writing() as population:
        population.names.add(names)
        for number, name in enumerate(names):
            values = {
                "animal": key_of(name),
                "kind": "immobile",
                "lon": 10 + number / 100,
                "lat": 50,
                "reason": "Still.",
            }
            times = {"began": START, "opened": night.now, "closed": LATEST}
            alert = population.alerts.add("alerts", night.now, values | times | {"urgent": True, "withdrawn": False})
        announce(population, ("alert_opened", alert))
    assert len(count_statements(night, night.notify)) < 40
    (request,) = phone.requests
    assert (len(json.loads(request.content)["alerts"]), len(phone.messages[0]["body"]) < 1024) == (2000, True)
