"""Tries alert settings on a population's last month, in a process and a store of their own."""

import json
import os
import subprocess
import tempfile
import threading
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from ethostream.models.parameters import DAY
from ethostream.services.base import clock
from ethostream.services.base.child_process import ChildProcess, run_child
from ethostream.services.base.errors import InputError, UnavailableError
from ethostream.services.offline.run import RECORDS_A_ROUND, temporary_engine
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.populations import alerts
from ethostream.services.profiles import Profile
from ethostream.streams.core.grouping import Grouping
from ethostream.streams.core.records import FIXES, HAULOUTS, RecordStream
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, cut_between_times, in_order, join, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime import routing
from ethostream.streams.store.animals import Joining
from ethostream.streams.store.database import Store
from ethostream.streams.store.population import PopulationStore

MONTH, LEAD_IN = 30 * DAY, 10 * DAY
"""The rules learn what is usual from the time before the month."""
MOST_FIXES, MOST_EXAMPLES, LONGEST_S = 300_000, 30, 240

_one_at_a_time = threading.Lock()


class TrialConfig(BaseModel):
    """Whose month to try, with which profile, and where to leave the outcome."""

    store: str
    population: int
    profile: str
    folder: Path


class Month(NamedTuple):
    """The records on which settings are tried."""

    since: int
    until: int
    records: dict[RecordStream, Rows]
    animals: int
    of_animals: int


def try_settings(store: Store, population: int, profile: Profile) -> dict[str, Any]:
    """Count by kind the alerts that the population's own profile and this one give, and list those that differ."""
    if not _one_at_a_time.acquire(blocking=False):
        raise UnavailableError("other settings are being tried; try again in a minute")
    try:
        with tempfile.TemporaryDirectory(prefix="ethostream-") as folder:
            config = TrialConfig(
                store=store.url, population=population, profile=profile.model_dump_json(), folder=Path(folder)
            )
            # The child's own store goes into our folder, and so is removed even if the child is killed.
            child = ChildProcess(__name__, config, environment={"TMPDIR": folder})
            with suppress(subprocess.TimeoutExpired):
                child.wait(LONGEST_S)
            child.stop(patience_s=0)
            if child.returncode:
                raise UnavailableError(f"the trial failed, or took over {LONGEST_S} s; the service's log may say why")
            outcome: dict[str, Any] = json.loads((config.folder / "outcome").read_text(encoding="utf-8"))
    finally:
        _one_at_a_time.release()
    if not outcome["animals"]:
        raise InputError("there are no fixes yet to try the settings on")
    return outcome


def compare(population: PopulationStore, proposed: Profile) -> dict[str, Any]:
    month = _last_month(population)
    if not month.animals:
        return {"animals": 0}
    present = Profile.model_validate_json(population.profile)
    before = _alerts_of(population, present, month)
    after = before if proposed == present else _alerts_of(population, proposed, month)
    counts = [Counter(alert["kind"] for alert in found) for found in (before, after)]
    urgent = [Counter(alert["kind"] for alert in found if alert["urgent"]) for found in (before, after)]
    return {
        "since": clock.format_time(month.since),
        "until": clock.format_time(month.until),
        "animals": month.animals,
        "of_animals": month.of_animals,
        "kinds": [
            {"kind": kind, "present": counts[0][kind], "proposed": counts[1][kind]}
            | {"present_urgent": urgent[0][kind], "proposed_urgent": urgent[1][kind]}
            for kind in sorted(counts[0] | counts[1])
        ],
        "gained": _lacking_in(before, after),
        "lost": _lacking_in(after, before),
    }


def _last_month(population: PopulationStore) -> Month:
    """The month up to the newest record. A large population gives a sample, in which groups stay together."""
    progress = population.progress(INTAKE).everyone()
    until = int(progress["until"].max(initial=EARLIEST))
    heard = progress["animal"][progress["until"] > max(until - MONTH, EARLIEST)]
    order = np.lexsort([heard, Grouping(population.animals.memberships()).components_of(heard)])
    parts, count = dict[RecordStream, list[Rows]]({HAULOUTS: [], FIXES: []}), 0
    for animal in heard[order].tolist():
        if count >= MOST_FIXES:
            break
        for stream, found in parts.items():
            found.append(population.series(stream).read(animal, until - MONTH - LEAD_IN))
        count += len(parts[FIXES][-1])
    records = {stream: in_order(join([stream.blank(), *found])) for stream, found in parts.items()}
    records[FIXES] = take(records[FIXES], ~records[FIXES]["undeployed"] & ~records[FIXES]["superseded"])
    for rows in records.values():
        rows["claimed"] = rows["imports"] = 0
    since = max(until - MONTH, int(records[FIXES]["time"].min(initial=until)))
    return Month(since, until, records, len(parts[FIXES]), len(heard))


def _alerts_of(source: PopulationStore, profile: Profile, month: Month) -> list[dict[str, Any]]:
    names = source.names.of()
    with temporary_engine() as (store, engine):
        with store.writing() as db:
            # No alert reads the states.
            copy = db.add_population("trial", profile.model_copy(update={"tracker": None}).model_dump_json())
            _copy_facts(source, copy, names)
            plan = plan_for(copy.config())
        for stream, rows in month.records.items():
            for piece in cut_between_times(rows, RECORDS_A_ROUND) if len(rows) else ():
                engine.submit(routing.deliveries(copy.id, stream, piece, names, store.partitions))
                engine.drain()
        for tick in routing.ticks(copy.id, plan, LATEST, store.partitions):
            engine.submit([tick])
            engine.drain()
        with store.handle(copy.id).reading() as trial:
            found = alerts.listed(trial, only_open=False)
    return [alert for alert in found if clock.parse_time(alert["opened"]) >= month.since]


def _copy_facts(source: PopulationStore, copy: PopulationStore, names: dict[int, str]) -> None:
    """Copy all that the alerts depend on beside the records."""
    copy.names.add(names.values())
    copy.zones.add(source.zones.all())
    for move in source.zones.moves():
        copy.zones.add_move(move)
    memberships = source.animals.memberships()
    leavings = [Joining(names[each.animal], None, each.end) for each in memberships if each.end < LATEST]
    copy.animals.join_groups(leavings + [Joining(names[each.animal], each.group, each.start) for each in memberships])
    for animal, fate in source.animals.fates().items():
        copy.animals.set_fate(names[animal], fate)
    for absence in source.alerts.absences():
        copy.alerts.add_absence(absence)
    for stage, versions in source.models.versions().items():
        copy.models.add(stage, EARLIEST, versions[-1].model)


def _lacking_in(others: list[dict[str, Any]], found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The newest of the alerts that overlap none of the others of their animal and kind."""

    def span(alert: dict[str, Any]) -> tuple[int, int]:
        return clock.parse_time(alert["opened"]), clock.parse_time(alert["closed"]) if alert["closed"] else LATEST

    spans: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for alert in others:
        spans.setdefault((alert["animal"], alert["kind"]), []).append(span(alert))
    lacking = [
        alert
        for alert, (opened, closed) in zip(found, map(span, found), strict=True)
        if not any(start <= closed and opened <= end for start, end in spans.get((alert["animal"], alert["kind"]), ()))
    ]
    return sorted(lacking, key=span, reverse=True)[:MOST_EXAMPLES]


def main(config: TrialConfig) -> None:
    os.nice(10)
    with closing(Store(config.store)) as store, store.handle(config.population).reading() as population:
        outcome = compare(population, Profile.model_validate_json(config.profile))
    (config.folder / "outcome").write_text(json.dumps(outcome), encoding="utf-8")


if __name__ == "__main__":
    run_child(TrialConfig, main)
