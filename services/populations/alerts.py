"""Lists, acknowledges and mutes alerts, and marks absences, for the API and the command line alike."""

from collections.abc import Sequence
from typing import Any

from ethostream.services.base import clock
from ethostream.services.pipeline.alerts.absences import STORE, TRANSIT
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.services.pipeline.alerts.deployment_periods import DeploymentPeriods
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.population import Absence
from ethostream.streams.core.rows import LATEST, key_of
from ethostream.streams.store.alerts import Mute
from ethostream.streams.store.population import PopulationStore


def listed(
    population: PopulationStore, only_open: bool, after: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    return alerts_as_json(population, population.alerts.listed(only_open, after, limit))


def acknowledge(population: PopulationStore, ids: Sequence[int], undo: bool = False) -> None:
    """End the reminders for alerts, or with `undo` let them go on."""
    population.alerts.acknowledge(ids, None if undo else clock.now())
    population.events.add(clock.now(), "alerts_unacknowledged" if undo else "alerts_acknowledged", {"ids": list(ids)})


def mute(population: PopulationStore, animal: str | None, kind: str | None, until: int) -> None:
    """Notify nobody of these alerts, which still open and are listed. An `until` that has passed ends a mute."""
    if animal and not population.names.has(animal):
        raise ConflictError(f"there is no animal called {animal}")
    population.alerts.mute(Mute(key_of(animal) if animal else 0, kind or "", until))
    population.events.add(clock.now(), "mutes_changed", {})


def list_mutes(population: PopulationStore) -> list[dict[str, Any]]:
    mutes = population.alerts.mutes(clock.now())
    names = population.names.of(mute.animal for mute in mutes)
    return [
        {"animal": names.get(mute.animal), "kind": mute.kind or None, "until": clock.format_time(mute.until)}
        for mute in mutes
    ]


def mark_in_transit(population: PopulationStore, animals: Sequence[str], start: int, end: int) -> None:
    """Open no alert of these animals meanwhile, but for `immobile` and `battery`."""
    if end <= start:
        raise ConflictError("a transit must end after it starts")
    for animal in animals:
        population.alerts.add_absence(Absence(_animal(population, animal), TRANSIT, start, end))


def mark_in_store(population: PopulationStore, collars: Sequence[str], start: int) -> None:
    """Open no alert from these collars until each is deployed again, or leaves where it has lain."""
    for collar in collars:
        population.alerts.add_absence(Absence(_wearer(population, collar, start), STORE, start, LATEST))


def end_absences(population: PopulationStore, names: Sequence[str], time: int) -> None:
    """End the absences of animals, each given by its own name or its collar's."""
    for name in names:
        if not population.alerts.end_absences(_wearer(population, name, time), time):
            raise ConflictError(f"{name} is neither in transit nor in store at that time")


def list_absences(population: PopulationStore) -> list[dict[str, Any]]:
    """The absences that hold now or later."""
    absences, now = DeploymentPeriods(population).absences, clock.now()
    names = population.names.of(absences.of)
    return [
        {"animal": names[animal], "kind": each.kind}
        | {"start": clock.format_time(each.start), "end": clock.format_time(each.end)}
        for animal in sorted(absences.of, key=names.__getitem__)
        for each in absences.holding(population, animal)
        if each.end > now
    ]


def _animal(population: PopulationStore, name: str) -> int:
    if not population.animals.is_known(name):
        raise ConflictError(f"there is no animal called {name}")
    return key_of(name)


def _wearer(population: PopulationStore, name: str, time: int) -> int:
    """The animal under which a collar's alerts open: the last to wear it, or the one of that name."""
    wearers = [each.animal for each in population.deployments.all() if each.device == name and each.start <= time]
    if not wearers and not population.animals.is_known(name):
        raise ConflictError(f"there is no collar or animal called {name}")
    return key_of(wearers[-1] if wearers else name)
