"""Notices when a whole population goes quiet, as when a gateway or a feed dies, and when the service itself was away.

Both are about when records arrive, so unlike other alerts they are a log, and are not computed again.
"""

import logging
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts.kinds import DOWNTIME, KIND_NAMES, OUTAGE
from ethostream.models.alerts.reasons import time_of
from ethostream.models.parameters import DAY, MINUTE
from ethostream.services.base import clock
from ethostream.services.pipeline.alerts.alert_sync import announce
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.alerts import NO_ANIMAL, SERVICE, Alert
from ethostream.streams.store.database import PopulationHandle, Store
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.write_locks import WriteLock

LOOK_S, LONGEST_BETWEEN_LOOKS = 30.0, 60 * MINUTE
SHORTEST, URGENT_DOWNTIME = 2 * MINUTE, 30 * MINUTE
TIMES_INTERVAL, TIMES_WAIT = 3, 1.5
SAMPLED_ANIMALS, SAMPLED_FIXES, SAMPLED_TIME = 20, 2000, 7 * DAY
LEAST_ANIMALS, LEAST_ARRIVALS = 2, 5

log = logging.getLogger(__name__)


class Contact(NamedTuple):
    """When a population was last heard, and how long it may then be quiet."""

    heard: int
    usual: int = 0
    patience: int = LATEST
    """LATEST where it is not usually heard, as after an import."""


def contact_of(tracks: list[Rows]) -> Contact:
    """Judge by the recent fixes of the animals that were heard last."""
    arrivals = np.unique(np.concatenate([[EARLIEST], *(fixes["received"] for fixes in tracks)]))
    heard, waits = int(arrivals[-1]), np.sort(np.diff(arrivals[1:]))
    intervals = [np.median(np.diff(times)) for fixes in tracks if len(times := np.unique(fixes["time"])) > 1]
    if not intervals:
        return Contact(heard)
    interval = int(np.median(intervals))
    # The pieces of one upload arrive within moments of each other.
    if len(np.unique(arrivals[1:] // interval)) < LEAST_ARRIVALS:
        return Contact(heard)
    # One long wait was an outage itself, and two may be. More are a habit, such as a base station that sleeps.
    usual = max(interval, int(waits[-3]))
    patience = max(SHORTEST, TIMES_INTERVAL * interval, int(TIMES_WAIT * usual))
    together = sum(len(fixes) > 0 and fixes["received"].max() >= heard - patience for fixes in tracks)
    return Contact(heard, usual, patience) if together >= LEAST_ANIMALS else Contact(heard)


class Seen(NamedTuple):
    """A population's newest record, since when that has been so, and what was worked out from it."""

    newest: int
    changes: int
    since: int
    contact: Contact | None = None
    activity: object = None
    looked: int = EARLIEST
    due: int = EARLIEST
    """The time of the next look, if nothing arrives."""


class Outages:
    """Looks at every population in turn, for as long as the service runs."""

    def __init__(self, store: Store) -> None:
        self.store, self.started = store, clock.now()
        self.seen: dict[int, Seen] = {}
        self.quiet: dict[int, str] = {}
        """The names of the populations that are out of contact."""

    def look(self) -> float:
        """Go one round, and give the seconds to wait before the next."""
        with self.store.reading() as db:
            populations, activity = db.population_ids(), db.activity()
        self.started = min(self.started, clock.now())
        self.quiet = {
            key: name for name, key in populations.items() if self._is_quiet(self.store.handle(key), activity[key])
        }
        with self.store.writing(WriteLock.BESIDE_LANES) as db:
            db.note_running(clock.now())
        return LOOK_S

    def _is_quiet(self, handle: PopulationHandle, activity: object) -> bool:
        now, last = clock.now(), self.seen.get(handle.id)
        if last and last.activity == activity and last.looked <= now < last.due:
            return handle.id in self.quiet
        with handle.reading() as population:
            state = population.progress(INTAKE).newest_input(), population.generation().changes
            outage, seen = population.alerts.open_outage(), self.seen.get(handle.id)
            if not seen or seen[:2] != state or now < seen.since:
                seen = Seen(*state, since=now)
            if not seen.contact and (outage or now - seen.since >= SHORTEST // 2) and seen.newest > EARLIEST:
                seen = seen._replace(contact=contact_of(_sample(population, now)))
        with handle.writing(WriteLock.BESIDE_LANES) as population:
            if not last:
                self._report_downtime(population, now, heard=seen.newest > EARLIEST)
            # Somebody may have acknowledged it meanwhile.
            outage = outage and population.alerts.open_outage()
            quiet = self._follow(population, outage, seen.contact, now) if seen.contact else outage is not None
        if seen.contact:
            due = LATEST if quiet else max(seen.contact.heard, self.started) + seen.contact.patience
        else:
            due = now if seen.newest > EARLIEST else LATEST
        self.seen[handle.id] = seen._replace(activity=activity, looked=now, due=min(due, now + LONGEST_BETWEEN_LOOKS))
        return quiet

    def _follow(self, population: PopulationStore, outage: Alert | None, contact: Contact, now: int) -> bool:
        if outage:
            # A clock that has come back shows that there was none.
            mistaken = now < outage.opened
            if not (mistaken or contact.heard > outage.began or contact.patience == LATEST):
                return True
            population.alerts.revise(ended := outage._replace(closed=max(now, outage.opened), withdrawn=mistaken))
            announce(population, ("alert_closed", ended))
            log.info("%s is heard again", population.name)
            return False
        # Nothing could arrive while the service was away.
        if now - max(contact.heard, self.started) < contact.patience:
            return False
        reason = (
            f"Nothing has come from any collar for {time_of(now - contact.heard)}, where something comes at least "
            f"every {time_of(contact.usual)}. Until it does, no other alert can open: check the gateway and the feed."
        )
        _add(population, OUTAGE, contact.heard, now, LATEST, reason, urgent=True)
        return True

    def _report_downtime(self, population: PopulationStore, now: int, heard: bool) -> None:
        last = population.alerts.last_running()
        population.alerts.note_running(now)
        if heard and last is not None and (away := self.started - last) >= SHORTEST:
            reason = f"The service was away for {time_of(away)}. Records that were sent meanwhile may be missing."
            _add(population, DOWNTIME, last, now, now, reason, urgent=away >= URGENT_DOWNTIME)


def _sample(population: PopulationStore, now: int) -> list[Rows]:
    """The last fixes of the animals that were heard last, of those that should still be."""
    heard, periods, tracks = population.progress(INTAKE).everyone(), DeploymentPeriods(population), list[Rows]()
    for animal, until in heard[np.argsort(-heard["until"], kind="stable")][["animal", "until"]].tolist():
        if until == EARLIEST or len(tracks) == SAMPLED_ANIMALS:
            break
        if periods.is_tracked(population, animal, now):
            tracks.append(_last_fixes(population, animal, until))
    return tracks


def _last_fixes(population: PopulationStore, animal: int, until: int) -> Rows:
    """A week's fixes, or a day's from a collar that sends too many, or more from one that sends too few."""
    series = population.series(FIXES)
    fixes = series.read(animal, until - DAY)
    if len(fixes) <= SAMPLED_FIXES:
        fixes = series.read(animal, until - SAMPLED_TIME)
    return fixes if len(fixes) >= 4 * LEAST_ARRIVALS else series.read(animal, until - 10 * SAMPLED_TIME)


def _add(population: PopulationStore, kind: int, began: int, now: int, closed: int, reason: str, urgent: bool) -> None:
    log.warning("%s: %s", population.name, reason)
    times = {"began": began, "opened": now, "closed": closed}
    values = {"animal": NO_ANIMAL, "kind": KIND_NAMES[kind], "reason": reason, "urgent": urgent, "withdrawn": False}
    announce(population, ("alert_opened", population.alerts.add(SERVICE, now, values | times)))
