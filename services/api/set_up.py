"""The routes that set the service up: populations, feeds, receivers and the console. No answer holds a secret."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Path, Query

from ethostream.services.api.access import Managing, Running, Viewing, service_admin
from ethostream.services.base.errors import InputError
from ethostream.services.base.strict import Strict
from ethostream.services.learning import learners
from ethostream.services.offline.alert_trial import try_settings
from ethostream.services.populations import profiles
from ethostream.services.profiles import BUILT_IN, Profile, load_profile
from ethostream.services.server.console_settings import MODELS, without_secrets
from ethostream.services.server.console_site import ConsoleSettings

router = APIRouter(prefix="/api/v1", tags=["set-up"])
OF_THE_SERVICE = [Depends(service_admin)]

if TYPE_CHECKING:
    Kind = str
    BuiltIn = str
else:
    Kind = Literal[tuple(MODELS)]
    BuiltIn = Literal[tuple(BUILT_IN)]
Number = Annotated[int, Path(ge=1, lt=2**31)]
Table = Annotated[dict[str, Any], Body(description="As its table in the feeds or the receivers file")]


class NewPopulation(Strict):
    name: str
    profile: BuiltIn
    time_zone: str = "UTC"


class ProfileChange(Strict):
    """Only what is named changes. `alerts` is the whole table of a profile."""

    time_zone: str | None = None
    alerts: dict[str, Any] | None = None

    def applied_to(self, profile: str) -> Profile:
        return profiles.changed(Profile.model_validate_json(profile), **self.model_dump(exclude_none=True))


@router.post("/populations", status_code=201, dependencies=OF_THE_SERVICE)
def add_population(service: Running, new: NewPopulation) -> dict[str, str]:
    profile = profiles.changed(load_profile(new.profile), time_zone=new.time_zone)
    with service.store.writing() as db:
        profiles.add(db, new.name, profile)
    return {"name": new.name}


@router.get("/populations/{name}/settings")
def population_settings(handle: Viewing) -> dict[str, Any]:
    """`usual` is the built-in profile's `alerts`, with values also for the kinds that it has off."""
    with handle.reading() as population:
        profile = Profile.model_validate_json(population.profile)
    built_in = profile.name if profile.name in BUILT_IN else "cattle"
    fallback, usual = (load_profile(name).model_dump(mode="json")["alerts"] for name in ("cattle", built_in))
    own = profile.model_dump(mode="json", include={"name", "time_zone", "alerts"})
    return own | {"usual": {key: fallback[key] if value is None else value for key, value in usual.items()}}


@router.patch("/populations/{name}/settings", status_code=204)
def change_population_settings(handle: Managing, change: ProfileChange) -> None:
    """With new `alerts`, the population's history is computed again, as by `reprocess`."""
    with handle.writing() as population:
        profile = change.applied_to(population.profile)
        if profile.alerts != Profile.model_validate_json(population.profile).alerts:
            learners.reprocess(population, profile)
        else:
            population.set_time_zone(profile.time_zone)


@router.post("/populations/{name}/settings/trial")
def try_alert_settings(handle: Managing, change: ProfileChange) -> dict[str, Any]:
    """What the present and these `alerts` raise in the last 30 days of fixes. It changes nothing."""
    if change.alerts is None:
        raise InputError("alerts is missing")
    with handle.reading() as population:
        profile = change.applied_to(population.profile)
    return try_settings(handle.store, handle.id, profile)


@router.get("/settings", dependencies=OF_THE_SERVICE)
def settings(service: Running) -> dict[str, Any]:
    """The console's settings, and each feed and receiver. One whose `id` is null is in a file."""
    return {
        "console": service.site.described(),
        "connections": [
            {"id": each.id, "kind": each.kind, "name": each.settings.name, "problem": each.task.problem}
            | without_secrets(each.settings)
            for each in service.connections.entries
        ],
    }


@router.patch("/settings/console", status_code=204, dependencies=OF_THE_SERVICE)
def change_console(service: Running, changes: ConsoleSettings) -> None:
    service.site.change(changes)


@router.post("/settings/{kind}", status_code=201, dependencies=OF_THE_SERVICE)
def add_connection(service: Running, kind: Kind, table: Table) -> dict[str, int]:
    return {"id": service.connections.save(kind, table)}


@router.post("/settings/{kind}/test", dependencies=OF_THE_SERVICE)
def try_connection(
    service: Running,
    kind: Kind,
    table: Table,
    number: Annotated[int | None, Query(alias="id", ge=1, lt=2**31, description="Whose secrets to use")] = None,
) -> dict[str, str]:
    """Sends a receiver a message, or signs in to a feed's source, and keeps nothing. A failure is a 422."""
    return {"outcome": service.connections.test(kind, table, number)}


@router.put("/settings/{kind}/{number}", status_code=204, dependencies=OF_THE_SERVICE)
def change_connection(service: Running, kind: Kind, number: Number, table: Table) -> None:
    """A secret that is left out stays, unless the address to which it is sent changes."""
    service.connections.save(kind, table, number)


@router.delete("/settings/{kind}/{number}", status_code=204, dependencies=OF_THE_SERVICE)
def remove_connection(service: Running, kind: Kind, number: Number) -> None:
    service.connections.remove(kind, number)
