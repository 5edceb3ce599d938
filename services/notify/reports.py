"""The words of the morning's digest with its roll call, and of the weekly summary."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ethostream.models.alerts.kinds import KIND_NAMES, KINDS, SILENT
from ethostream.models.alerts.reasons import time_of
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.base.wording import counted
from ethostream.services.notify.notices import AlertJson, Notice, Wording, animals_of, by_kind, in_a_row, short_name
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.services.results.budgets import CATEGORIES, in_words
from ethostream.services.results.roll_call import WATER_LOOK_BACK, Missed, RollCall
from ethostream.services.results.source import StoredResults
from ethostream.services.views.chart_data import paddocks, recent

WEEK, SILENCE = 7 * DAY, KIND_NAMES[SILENT]
MOST_DETAILED_OF_A_KIND, MOST_DETAILED, MOST_REPEATERS = 4, 12, 3


def digest(
    wording: Wording, news: Sequence[AlertJson], roll_call: RollCall | None, still_open: Sequence[AlertJson]
) -> Notice:
    """The morning's message. `news` has not been told before, and `still_open` has."""
    headlines = [
        f"{in_a_row(animals_of(own), 2)} {KINDS[kind].headline}" if own[0]["animal"] else KINDS[kind].headline
        for kind, own in by_kind(news).items()
    ]
    title = f"digest: {'; '.join(headlines[:2])}{'; and more' * (len(headlines) > 2)}"
    paragraphs = list(_news(wording, [each for each in news if not (roll_call and each["kind"] == SILENCE)]))
    if roll_call:
        wanting = roll_call.unheard or roll_call.low_battery or roll_call.unwatered or still_open
        open_ones = f"{counted(len(still_open), 'alert')} still open" if still_open else ""
        more = counted(len(news), "new alert") if news else open_ones if wanting else "all is well"
        title = ", ".join(filter(None, [f"roll call: {roll_call.heard:,} of {roll_call.expected:,} heard", more]))
        paragraphs = [*_roll_call(roll_call), *_silences(news), *paragraphs, *_still_open(still_open)]
    paragraphs.append(wording.link(page="now" if news or still_open else "population"))
    return Notice("digest", wording.population, f"{wording.population}: {title}", paragraphs, news)


def summary(wording: Wording, source: StoredResults, roll_call: RollCall, now: int) -> Notice:
    """The last seven days: who was heard, the alerts, what the animals did, and the paddocks."""
    population, since = source.population, now - WEEK
    alerts = [each for each in population.alerts.closed_since(since) if each.opened >= since]
    heard = roll_call.expected - sum(each.last is None or each.last < since for each in roll_call.unheard)
    paragraphs = [
        f"{heard:,} of {counted(roll_call.expected, 'animal')} heard since {wording.local(since)}.",
        _week_of_alerts(alerts_as_json(population, alerts)),
        *_week_of_budgets(source, now),
        *_week_of_paddocks(source, now),
        wording.link(page="population"),
    ]
    day = clock.to_datetime(now).astimezone(wording.zone)
    return Notice("digest", wording.population, f"{wording.population}: the week to {day.day} {day:%b}", paragraphs)


def _roll_call(call: RollCall) -> Iterator[str]:
    within = f"{call.within // HOUR} hours" if call.within < 2 * DAY else f"{call.within // DAY} days"
    who = f"{call.heard:,} of {call.expected:,}" if call.unheard or call.expected == 1 else f"All {call.expected:,}"
    yield f"{who} heard in the last {within}." + (f" {call.away:,} more in transit or in store." if call.away else "")
    if unheard := [
        f"{short_name(name)} ({time_of(call.time - last) if last else 'never'})" for name, last in call.unheard
    ]:
        yield f"Not heard: {in_a_row(unheard)}."
    if low := [f"{short_name(name)}{f' ({level})' if level else ''}" for name, level in call.low_battery]:
        yield f"Low battery: {in_a_row(low)}."
    if call.unwatered:
        yield _unwatered(call, call.unwatered)
    elif call.watered:
        yield f"{counted(call.watered, 'animal')} seen at water in the last 24 hours."


def _unwatered(call: RollCall, missed: Sequence[Missed]) -> str:
    lately = [f"{short_name(name)} ({time_of(call.time - last)})" for name, last in missed if last]
    never = [short_name(name) for name, last in missed if not last]
    lines = [
        lately and f"Not seen at water for a day: {in_a_row(lately)}.",
        never and f"Not seen at water in the fixes of the last {WATER_LOOK_BACK // DAY} days: {in_a_row(never)}.",
        len(missed) > max(call.watered, 2) and "That is most of them: check the water, and that all of it is marked.",
    ]
    return "\n".join(line for line in lines if isinstance(line, str))


def _silences(alerts: Sequence[AlertJson]) -> Iterator[str]:
    """Beside the roll call, which gives their lengths, new silences need only their names."""
    silences = [each for each in alerts if each["kind"] == SILENCE]
    silent = animals_of(each for each in silences if not each["closed"])
    heard_again = [name for name in animals_of(silences) if name not in silent]
    for title, names in (("Newly silent", silent), ("Silent for a time, and heard again", heard_again)):
        if names:
            yield f"{title}: {in_a_row(names)}."


def _news(wording: Wording, alerts: Sequence[AlertJson]) -> Iterator[str]:
    """A paragraph for each kind, with a line for each of its first few alerts."""
    kinds = by_kind(alerts)
    for kind, own in kinds.items():
        most = max(min(MOST_DETAILED // len(kinds), MOST_DETAILED_OF_A_KIND), 1)
        own.sort(key=lambda alert: alert["closed"] is not None)
        lines = [f"{wording.account(alert)} {wording.whereabouts(alert)}".strip() for alert in own[:most]]
        if others := animals_of(own[most:]):
            lines.append(f"Also {in_a_row(others)}.")
        advice = KINDS[kind].advice if own[0]["closed"] is None else None
        yield "\n".join([f"{KINDS[kind].headline.capitalize()}:", *lines, *filter(None, [advice])])


def _still_open(alerts: Sequence[AlertJson]) -> Iterator[str]:
    lines = [
        f"Still {KINDS[kind].headline}" + (f": {in_a_row(animals_of(own))}." if own[0]["animal"] else ".")
        for kind, own in by_kind(alerts).items()
    ]
    if lines:
        yield "\n".join(lines)


def _week_of_alerts(alerts: Sequence[AlertJson]) -> str:
    if not alerts:
        return "No alerts."
    kinds = ", ".join(f"{len(own):,} {KINDS[kind].headline}" for kind, own in by_kind(alerts).items())
    counts = Counter(alert["animal"] for alert in alerts if alert["animal"]).most_common(MOST_REPEATERS)
    repeaters = [f"{short_name(name)} ({count})" for name, count in counts if count > 1]
    return f"{counted(len(alerts), 'alert')}: {kinds}." + (f" Most often {in_a_row(repeaters)}." if repeaters else "")


def _week_of_budgets(source: StoredResults, now: int) -> Iterator[str]:
    kinds = recent.population(source, recent.Window(WEEK, now, 0))["kinds"]
    for kind, found in list(kinds.items())[:1]:
        for whole in found["budgets"][:1]:
            shares = [share for share, *_ in whole["estimates"]]
            sample = f", in a sample of {found['sampled']:,} animals" if found["sampled"] else ""
            yield f"Time{sample}: {in_words(CATEGORIES[kind], shares, whole['observed_h'], whole['unknown_share'])}."


def _week_of_paddocks(source: StoredResults, now: int) -> Iterator[str]:
    use = paddocks.recent_use(source, now)
    lines = [f"{short_name(each['zone'])}: {each['words']}" for each in use["zones"]]
    if lines:
        left_out = [f"and {len(lines) - MOST_DETAILED:,} more"] * (len(lines) > MOST_DETAILED)
        yield "\n".join(["Paddocks:", *lines[:MOST_DETAILED], *left_out])
