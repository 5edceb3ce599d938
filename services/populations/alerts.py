"""Lists, acknowledges and mutes alerts, for the API and the command line alike."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, RowMapping, select, update

from ethostream.models.alerts.episodes import OPEN
from ethostream.services.base import clock
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import EARLIEST, key_of
from ethostream.streams.store import catalogue
from ethostream.streams.store.alert_tables import alerts, mutes
from ethostream.streams.store.database import upsert


def describe(db: Connection, population: int, rows: Sequence[RowMapping]) -> list[dict[str, Any]]:
    names = catalogue.load_names(db, population, list({row["animal"] for row in rows}) if len(rows) < 10_000 else None)
    return [
        {"id": row["id"], "animal": names[row["animal"]], "kind": row["kind"]}
        | {name: clock.format_time(row[name]) for name in ("opened", "closed")}
        | {name: row[name] for name in ("reason", "urgent", "lon", "lat", "withdrawn")}
        | {"acknowledged": clock.format_time(row["acknowledged"] or EARLIEST)}
        for row in rows
    ]


def listed(
    db: Connection, population: int, only_open: bool, after: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    query = select(alerts).where(alerts.c.population == population, ~alerts.c.withdrawn, alerts.c.id > after)
    query = query.where(alerts.c.closed == OPEN) if only_open else query
    return describe(db, population, db.execute(query.order_by(alerts.c.id).limit(limit)).mappings().all())


def acknowledge(db: Connection, population: int, ids: Sequence[int]) -> None:
    own = (alerts.c.population == population, alerts.c.id.in_(ids))
    if unknown := set(ids) - set(db.scalars(select(alerts.c.id).where(*own))):
        raise ConflictError(f"there is no alert {min(unknown)}")
    db.execute(update(alerts).where(*own, alerts.c.acknowledged.is_(None)).values(acknowledged=clock.now()))


def mute(db: Connection, population: int, animal: str | None, kind: str | None, until: int) -> None:
    """Alerts still open and are listed, but nobody is told of them. An `until` that has passed ends a mute."""
    if animal and not catalogue.load_names(db, population, [key_of(animal)]):
        raise ConflictError(f"there is no animal called {animal}")
    upsert(db, mutes, [(population, key_of(animal) if animal else 0, kind or "", until)])


def list_mutes(db: Connection, population: int) -> list[dict[str, Any]]:
    rows = db.execute(select(mutes).where(mutes.c.population == population, mutes.c.until > clock.now())).all()
    names = catalogue.load_names(db, population, [row.animal for row in rows])
    return [
        {"animal": names.get(row.animal), "kind": row.kind or None, "until": clock.format_time(row.until)}
        for row in rows
    ]
