"""Decides a receiver's daily digest, with its roll call, and its weekly summary."""

from datetime import datetime, timedelta

from ethostream.models.alerts.kinds import BATTERY, KIND_NAMES, SILENT
from ethostream.services.notify import reports
from ethostream.services.notify.briefing import Briefing
from ethostream.services.notify.settings import WEEKDAYS
from ethostream.services.results import roll_call
from ethostream.services.results.source import StoredResults
from ethostream.streams.store.notified import NotifiedAlert

IN_THE_ROLL_CALL = (KIND_NAMES[SILENT], KIND_NAMES[BATTERY])
FIRST_ONE_WITHIN = timedelta(hours=1)
"""A receiver that is added later in the day has its first roll call the next morning."""


def add_digest(briefing: Briefing) -> None:
    receiver, population, local = briefing.receiver, briefing.population, briefing.local
    if receiver.digest_at is False:
        return
    briefing.look_again_daily(receiver.digest_at)
    if local.time() < receiver.digest_at or (last := population.notified.last_digest(receiver.name)) == str(
        local.date()
    ):
        return
    briefing.digest_date = str(local.date())
    news = sorted(briefing.leftovers(), key=lambda alert: (not alert.urgent, alert.kind))
    briefing.notified += [NotifiedAlert(alert, None, briefing.now) for alert in news]

    timely = last or local - datetime.combine(local.date(), receiver.digest_at, local.tzinfo) < FIRST_ONE_WITHIN
    weekly = receiver.summary_on == WEEKDAYS[local.weekday()]
    source, call = StoredResults(population), None
    if timely and not receiver.earthranger and (receiver.roll_call or weekly):
        call = roll_call.take(source, briefing.now)
        call = None if call.dormant else call
    if call and receiver.roll_call:
        kinds, fresh = set(receiver.kinds).difference(IN_THE_ROLL_CALL), {alert.id for alert in news}
        older = (alert for alert in population.alerts.listed(only_open=True) if alert.id not in fresh)
        still_open = [alert for alert in older if alert.kind in kinds and not briefing.is_muted(alert)]
        briefing.say(reports.digest(briefing.wording, briefing.as_json(news), call, briefing.as_json(still_open)))
    elif news:
        briefing.say(reports.digest(briefing.wording, briefing.as_json(news), None, []))
    if call and weekly:
        briefing.say(reports.summary(briefing.wording, source, call, briefing.now))
