"""A population's zones and moves. Each has its dates, so a change leaves the past as it was."""

from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from ethostream.streams.core.rows import LATEST
from ethostream.streams.core.stage import StoredMove, StoredZone
from ethostream.streams.store.alert_tables import moves, zones
from ethostream.streams.store.database import upsert


def add(db: Connection, population: int, added: Sequence[StoredZone], spared_from: Mapping[str, int]) -> None:
    """Each takes the place of stored zones of its name from its start on, but for those that start at `spared_from`."""
    for name, start in sorted({(zone.name, zone.start) for zone in added}, reverse=True):
        _end(db, start, *_named(population, name), zones.c.start < spared_from.get(name, LATEST))
    for zone in added:
        add_part(db, population, zone)


def add_part(db: Connection, population: int, zone: StoredZone) -> None:
    """Beside those of its name."""
    last = db.scalar(select(func.max(zones.c.part)).where(*_named(population, zone.name), zones.c.start == zone.start))
    upsert(db, zones, [(population, zone.name, zone.start, (last or 0) + 1, *zone[2:])])


def end(db: Connection, population: int, name: str, time: int) -> bool:
    """Says whether any zone of this name held then or later."""
    return _end(db, time, *_named(population, name))


def end_part(db: Connection, population: int, zone: StoredZone, part: int, time: int) -> None:
    _end(db, time, *_named(population, zone.name), zones.c.start == zone.start, zones.c.part == part)


def load(db: Connection, population: int) -> list[StoredZone]:
    return [zone for zone, _ in load_parts(db, population)]


def load_parts(db: Connection, population: int) -> list[tuple[StoredZone, int]]:
    """Each with the number that tells it from others of its name and start."""
    query = select(zones).where(zones.c.population == population).order_by(*zones.primary_key.columns)
    return [
        (StoredZone(row.name, row.start, row.end, row.keep_out, row.group_name, row.shape), row.part)
        for row in db.execute(query)
    ]


def load_names(db: Connection, population: int) -> set[str]:
    return set(db.scalars(select(zones.c.name).where(zones.c.population == population)))


def add_move(db: Connection, population: int, move: StoredMove) -> None:
    upsert(db, moves, [(population, *move)])


def load_moves(db: Connection, population: int) -> list[StoredMove]:
    query = select(moves).where(moves.c.population == population).order_by(moves.c.start, moves.c.group_name)
    return [StoredMove(*row[1:]) for row in db.execute(query)]


def _named(population: int, name: str) -> tuple[ColumnElement[bool], ...]:
    return zones.c.population == population, zones.c.name == name


def _end(db: Connection, time: int, *which: ColumnElement[bool]) -> bool:
    own = (*which, zones.c.end > time)
    dropped = db.execute(delete(zones).where(*own, zones.c.start >= time)).rowcount
    return bool(dropped + db.execute(update(zones).where(*own).values(end=time)).rowcount)
