"""Decides what a receiver must hear at once: new alerts, reminders and endings.

Alerts that share a message form a thread, which has one reminder at a time and one ending.
"""

from collections import defaultdict
from collections.abc import Sequence

from ethostream.models.alerts.kinds import BATTERY, DOWNTIME, KIND_NAMES, NO_FIX, SILENT
from ethostream.models.parameters import MINUTE
from ethostream.services.notify.briefing import Briefing
from ethostream.services.notify.causes import apart_m, threads_for, vectors_of
from ethostream.services.notify.notices import AlertJson
from ethostream.streams.store.alerts import Alert
from ethostream.streams.store.notified import NotifiedAlert

TOGETHER_M = 300
"""Whoever goes to an animal that they have acknowledged also finds those that are this near it."""
WORSE_BY_M = 500
"""An animal is getting worse when it is this much further over its fence, and twice as far."""
OF_A_DEVICE = {KIND_NAMES[kind] for kind in (SILENT, BATTERY, NO_FIX)}

Thread = list[NotifiedAlert]


class Dispatch:
    """One round of deciding, for one receiver and one population."""

    def __init__(self, briefing: Briefing, urgent_unsent: bool) -> None:
        """Prepare a round. While an earlier urgent message is unsent, reminders would only pile up behind it."""
        self.briefing, self.urgent_unsent = briefing, urgent_unsent
        self.receiver, self.wording, self.now = briefing.receiver, briefing.wording, briefing.now
        self.stored = briefing.population.notified.running(self.receiver.name)
        self.news = briefing.news()
        self.json = {each["id"]: each for each in briefing.as_json([*self.news, *(one.alert for one in self.stored)])}
        if self.receiver.unanswered_for and self.news:
            self.news = self._unattended(self.news)

    def run(self) -> None:
        threads: dict[int, Thread] = defaultdict(list)
        for each in self.stored:
            threads[each.thread or 0].append(each)
        self._announce(threads)
        followed = (
            self._follow_up(own) if self.briefing.may_disturb(own[0].alert) else own for own in threads.values()
        )
        unchanged = set(self.stored)
        self.briefing.notified += [each for thread in followed for each in thread if each not in unchanged]
        self.briefing.look_again(self.briefing.mutes.values())

    def _unattended(self, news: Sequence[Alert]) -> list[Alert]:
        """Leave out the animals that are with one which somebody has acknowledged."""
        attended = [each for each in self.briefing.population.alerts.listed(only_open=True) if each.acknowledged]
        self.json |= {each["id"]: each for each in self.briefing.as_json(attended)}
        answered = {each for own in threads_for([*attended, *news], {}).values() for each in self._answered(own)}
        return [alert for alert in news if alert.id not in answered]

    def _announce(self, threads: dict[int, Thread]) -> None:
        """Send new alerts, or add them to the threads of their cause. One that has been answered takes no more."""
        unanswered = {
            number: [each.alert for each in thread]
            for number, thread in threads.items()
            if not any(each.alert.acknowledged for each in thread)
        }
        for number, alerts in threads_for(self.news, unanswered).items():
            ready = min(alert.found for alert in alerts) + (self.receiver.unanswered_for or self.receiver.gather)
            if number in unanswered:
                # A person has heard of the event, and a map needs each animal.
                if self.receiver.earthranger:
                    self.briefing.say(self.wording.opened(self._as_json(alerts)))
                first = threads[number][0]
                threads[number] += [NotifiedAlert(alert, number, first.time, first.reminders) for alert in alerts]
            elif ready > self.now:
                self.briefing.look_again([ready])
            else:
                self.briefing.say(self.wording.opened(self._as_json(alerts)))
                # The end of a downtime is all that is told of it.
                thread = None if alerts[0].kind == KIND_NAMES[DOWNTIME] else number
                self.briefing.notified += [NotifiedAlert(alert, thread, self.now) for alert in alerts]
                self.briefing.look_again([self.now + MINUTE])

    def _follow_up(self, thread: Thread) -> Thread:
        """Say that a thread is over, or remind of it, and give it as it then stands."""
        first = thread[0].alert
        if not any(each.alert.is_open for each in thread):
            if audible := [each.alert for each in thread if not self.briefing.is_muted(each.alert)]:
                self.briefing.say(self.wording.closed(self._as_json(audible)))
            return [NotifiedAlert(each.alert, None, self.now, ended=True) for each in thread]
        if not (first.urgent and first.animal and self.receiver.remind_every):
            return thread
        going_on = self._with_quiet_marks([each for each in thread if each.alert.is_open])
        if self.urgent_unsent:
            self.briefing.look_again([self.now + MINUTE])
        else:
            loud = self._remind([each for each in going_on if each.quiet_at_m is None])
            going_on = loud + self._warn_of_worse([each for each in going_on if each.quiet_at_m is not None])
        return [*going_on, *(each for each in thread if not each.alert.is_open)]

    def _with_quiet_marks(self, thread: Thread) -> Thread:
        """Mark the alerts whose reminders stop now, and start the wait afresh for those whose reminders come back."""
        answered, marked = self._answered([each.alert for each in thread]), []
        for each in thread:
            spent = each.reminders >= self.receiver.reminders
            back = (self.json[each.alert.id]["now"] or {}).get("out_m") == 0
            quiet = spent or back or each.alert.id in answered or self.briefing.is_muted(each.alert)
            if quiet and each.quiet_at_m is None:
                each = each._replace(quiet_at_m=self._out_m(each))
            elif not quiet and each.quiet_at_m is not None:
                each = each._replace(quiet_at_m=None, time=self.now)
            marked.append(each)
        return marked

    def _answered(self, alerts: Sequence[Alert]) -> set[int]:
        """The ids of a thread's open alerts that are acknowledged, or whose animals are with one that is."""
        acknowledged = [alert for alert in alerts if alert.acknowledged]
        if acknowledged and acknowledged[0].kind in OF_A_DEVICE:
            return {alert.id for alert in alerts}
        attended = vectors_of([self._place(alert) for alert in acknowledged])
        return {
            alert.id
            for alert, vector in zip(alerts, vectors_of([self._place(alert) for alert in alerts]), strict=True)
            if alert.acknowledged or (apart_m(attended, vector) <= TOGETHER_M).any()
        }

    def _remind(self, loud: Thread) -> Thread:
        if not loud:
            return loud
        count = min(each.reminders for each in loud)
        if (due := min(each.time for each in loud) + (self.receiver.remind_every << count)) > self.now:
            self.briefing.look_again([due])
            return loud
        last = count + 1 >= self.receiver.reminders
        self.briefing.say(self.wording.reminder(self._as_json([each.alert for each in loud]), last))
        self.briefing.look_again([self.now + MINUTE])
        return [each._replace(time=self.now, reminders=count + 1) for each in loud]

    def _warn_of_worse(self, quiet: Thread) -> Thread:
        worse = {
            each.alert.id: each.alert
            for each in quiet
            if self._out_m(each) >= (was := each.quiet_at_m or 0) + max(was, WORSE_BY_M)
            and not self.briefing.is_muted(each.alert)
        }
        if not worse:
            return quiet
        self.briefing.say(self.wording.worse(self._as_json(list(worse.values()))))
        # Those that go along with it would each pass their own mark a fix later.
        return [each._replace(quiet_at_m=max(self._out_m(each), each.quiet_at_m or 0)) for each in quiet]

    def _as_json(self, alerts: Sequence[Alert]) -> list[AlertJson]:
        return [self.json[alert.id] for alert in alerts]

    def _place(self, alert: Alert) -> tuple[float | None, float | None]:
        place = self.json[alert.id]["now"] or self.json[alert.id]
        return place["lon"], place["lat"]

    def _out_m(self, notified: NotifiedAlert) -> int:
        return int((self.json[notified.alert.id]["now"] or {}).get("out_m") or 0)
