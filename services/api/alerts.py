"""The routes for alerts, zones and moves."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request
from fastapi import Path as PathPart
from pydantic import Field

from ethostream.models.alerts.kinds import KindName
from ethostream.models.parameters import HOUR, Duration
from ethostream.services.api.access import Managing, Viewing
from ethostream.services.api.limits import LONGEST_LIST, PageSize
from ethostream.services.api.results import Number, Page, Stored, page
from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.base.errors import InputError
from ethostream.services.base.strict import Name, Strict
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.zones import ZoneFile, read_zones
from ethostream.services.pipeline.alerts.alert_json import alerts_as_json
from ethostream.services.populations import alerts, zones
from ethostream.services.results import roll_call
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of

router = APIRouter(prefix="/api/v1/populations/{name}", tags=["alerts"])

Ids = Annotated[list[Annotated[int, Body(ge=0, lt=2**62)]], Body(max_length=LONGEST_LIST)]


class MuteRequest(Strict):
    animal: Name | None = None
    kind: KindName | None = None
    until: Time


class MoveRequest(Strict):
    zone: Name | None = None
    zones: Annotated[tuple[Name, ...], Field(max_length=LONGEST_LIST)] = ()
    group: Name | None = None
    start: Time | None = None
    grace: Duration = 2 * HOUR


class TransitRequest(Strict):
    animals: Annotated[list[Name], Field(min_length=1, max_length=LONGEST_LIST)]
    start: Time | None = None
    duration: Duration = 12 * HOUR


class StoreRequest(Strict):
    collars: Annotated[list[Name], Field(min_length=1, max_length=LONGEST_LIST)]
    start: Time | None = None


@router.get("/alerts")
def list_alerts(
    request: Request,
    handle: Viewing,
    open: bool = False,
    after: Number = 0,
    limit: PageSize = 1000,
) -> Page:
    with handle.reading() as population:
        found = alerts.listed(population, open, after, limit)
    return page(request, found, len(found) == limit, after=found[-1]["id"] if found else 0)


@router.post("/alerts/acknowledged", status_code=204)
def acknowledge(handle: Managing, ids: Ids) -> None:
    """Ends the reminders for each alert, and for the animals of the same message that are with its own."""
    with handle.writing() as population:
        alerts.acknowledge(population, ids)


@router.post("/alerts/unacknowledged", status_code=204)
def take_back_acknowledgement(handle: Managing, ids: Ids) -> None:
    with handle.writing() as population:
        alerts.acknowledge(population, ids, undo=True)


@router.get("/alerts/{number}")
def one_alert(handle: Viewing, number: Annotated[int, PathPart(ge=1, lt=2**62)]) -> dict[str, Any]:
    """Also one that has been withdrawn, as a message may link to it."""
    with handle.reading() as population:
        if not (alert := population.alerts.find(number)):
            raise HTTPException(404, "there is no such alert")
        return alerts_as_json(population, [alert])[0]


@router.get("/roll-call")
def call_the_roll(source: Stored) -> dict[str, Any]:
    """Who has been heard, whose battery is low, and who has not been seen at water."""
    return roll_call.take(source, clock.now()).as_json()


@router.get("/mutes")
def list_mutes(handle: Viewing) -> list[dict[str, Any]]:
    with handle.reading() as population:
        return alerts.list_mutes(population)


@router.post("/mutes", status_code=204)
def mute(handle: Managing, mute: MuteRequest) -> None:
    """Without an animal it is for all, and likewise without a kind. An `until` that has passed ends it."""
    with handle.writing() as population:
        alerts.mute(population, mute.animal, mute.kind, mute.until)


@router.get("/notifications")
def notifications(request: Request, handle: Viewing, after: Number = 0, limit: PageSize = 1000) -> Page:
    """Each message, with whether it has been sent, and if not, why."""
    with handle.reading() as population:
        found: list[dict[str, Any]] = [
            {name: getattr(each, name) for name in ("id", "receiver", "title", "attempts", "problem")}
            | {"written": clock.format_time(each.written), "sent": each.sent, "given_up": each.given_up}
            for each in population.outbox.after(after, limit)
        ]
    return page(request, found, len(found) == limit, after=found[-1]["id"] if found else 0)


@router.get("/zones")
def list_zones(handle: Viewing) -> dict[str, Any]:
    """Those that hold now or later, as GeoJSON."""
    with handle.reading() as population:
        return {"type": "FeatureCollection", "features": zones.as_features(population, clock.now())}


@router.post("/zones")
def add_zones(
    handle: Managing, geojson: Annotated[dict[str, Any], Body()], start: Time | None = None
) -> dict[str, list[str]]:
    """Each takes the place of any of its name. One with no dates holds from `start`, by default now."""
    found = _read(geojson)
    with handle.writing() as population:
        notes = zones.add(population, found.zones, _or_now(start))
    return {"zones": [zone.name for zone in found.zones], "notes": [*found.notes, *notes]}


@router.put("/zones")
def edit_zone(handle: Managing, zone: str, id: str, geojson: Annotated[dict[str, Any], Body()]) -> dict[str, list[str]]:
    """The feature of this name and `id`, from now on. It keeps its dates. A new name is for all features of the old."""
    found = _read(geojson)
    changed, *others = found.zones
    if others or (changed.start, changed.end) != (EARLIEST, LATEST):
        raise InputError("the body must be one zone, without dates")
    with handle.writing() as population:
        notes = zones.edit(population, zone, id, changed, clock.now())
    return {"zones": [changed.name], "notes": [*found.notes, *notes]}


@router.delete("/zones", status_code=204)
def remove_zone(handle: Managing, zone: str, id: str | None = None) -> None:
    """From now on: every feature of this name, or the one with this `id`."""
    with handle.writing() as population:
        if id is None:
            zones.remove(population, zone, clock.now())
        else:
            zones.remove_feature(population, zone, id, clock.now())


@router.get("/moves")
def list_moves(handle: Viewing) -> list[dict[str, Any]]:
    """Oldest first. `settled` is the end of the grace."""
    with handle.reading() as population:
        return zones.list_moves(population)


@router.post("/moves", status_code=204)
def move_group(handle: Managing, move: MoveRequest) -> None:
    """The group may be anywhere during the grace. After it, only `zone` and `zones` keep it in."""
    if not (to := [*filter(None, [move.zone]), *move.zones]):
        raise HTTPException(422, "give zone or zones")
    with handle.writing() as population:
        zones.move(population, move.group, to, _or_now(move.start), move.grace)


@router.delete("/moves", status_code=204)
def end_move(handle: Managing, group: str | None = None, end: Time | None = None) -> None:
    """The group's ordinary zones hold again, by default from now. Without a group, every move ends."""
    with handle.writing() as population:
        zones.end_move(population, group or None, _or_now(end))


@router.get("/absences")
def list_absences(handle: Viewing) -> list[dict[str, Any]]:
    """The animals that are in transit, and those whose collars are in store."""
    with handle.reading() as population:
        return alerts.list_absences(population)


@router.post("/absences/transit", status_code=204)
def mark_in_transit(handle: Managing, transit: TransitRequest) -> None:
    """Meanwhile only `immobile` and `battery` alerts open for these animals."""
    start = _or_now(transit.start)
    with handle.writing() as population:
        alerts.mark_in_transit(population, transit.animals, start, start + transit.duration)


@router.post("/absences/store", status_code=204)
def mark_in_store(handle: Managing, store: StoreRequest) -> None:
    """No alert opens until a collar is deployed again, or leaves where it has lain."""
    with handle.writing() as population:
        alerts.mark_in_store(population, store.collars, _or_now(store.start))


@router.delete("/absences", status_code=204)
def end_absence(handle: Managing, animal: str, end: Time | None = None) -> None:
    """By default from now. `animal` may be a collar's name."""
    with handle.writing() as population:
        alerts.end_absences(population, [animal], _or_now(end))


def _or_now(time: int | None) -> int:
    return clock.now() if time is None else time


def _read(geojson: dict[str, Any]) -> ZoneFile:
    with tempfile.TemporaryDirectory() as folder:
        # A zone with no name is named after its file, and must not take the place of another such.
        path = Path(folder, f"zone-{key_of(json.dumps(geojson)) % 16**6:06x}.geojson")
        path.write_text(json.dumps(geojson))
        try:
            found = read_zones(path, ReadOptions())
        except InputError as error:
            raise HTTPException(422, str(error).replace(str(path), "the body")) from None
    return ZoneFile(found.zones, [note.replace(str(path), "the body") for note in found.notes])
