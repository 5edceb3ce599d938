"""Lists and mutes alerts, for the API and the command line alike."""

from typing import Any

from ethostream.services.base import clock
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import key_of
from ethostream.streams.store.alerts import Mute
from ethostream.streams.store.population import PopulationStore


def listed(
    population: PopulationStore, only_open: bool, after: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    return alerts_as_json(population, population.alerts.listed(only_open, after, limit))


def mute(population: PopulationStore, animal: str | None, kind: str | None, until: int) -> None:
    """Notify nobody of these alerts, which still open and are listed. An `until` that has passed ends a mute."""
    if animal and not population.names.has(animal):
        raise ConflictError(f"there is no animal called {animal}")
    population.alerts.mute(Mute(key_of(animal) if animal else 0, kind or "", until))


def list_mutes(population: PopulationStore) -> list[dict[str, Any]]:
    mutes = population.alerts.mutes(clock.now())
    names = population.names.of(mute.animal for mute in mutes)
    return [
        {"animal": names.get(mute.animal), "kind": mute.kind or None, "until": clock.format_time(mute.until)}
        for mute in mutes
    ]
