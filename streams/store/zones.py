"""A population's zones and moves. Each has its dates, so a change leaves the past as it was."""

import json
from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, func, select, update

from ethostream.streams.core.population import StoredMove, StoredZone
from ethostream.streams.core.rows import LATEST
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.schema.alerts import moves, zones
from ethostream.streams.store.scope import PopulationScope


class Zones(PopulationScope):
    """One population's zones and moves. A change recomputes the stages that look them up, from its date."""

    def all(self) -> list[StoredZone]:
        return [zone for zone, _ in self.parts()]

    def parts(self) -> list[tuple[StoredZone, int]]:
        """Every zone, with the number that tells it from others of its name and start."""
        query = select(zones).where(*self._own(zones)).order_by(*zones.primary_key.columns)
        return [
            (StoredZone(row.name, row.start, row.end, row.keep_out, row.group_name, row.shape, row.use), row.part)
            for row in self.db.execute(query)
        ]

    def names(self) -> set[str]:
        return set(self.db.scalars(select(zones.c.name).where(*self._own(zones))))

    def replace(self, added: Sequence[StoredZone], spared_from: Mapping[str, int]) -> None:
        """Put each zone in the place of those of its name from its start on, but for versions from `spared_from`."""
        for name, start in sorted({(zone.name, zone.start) for zone in added}, reverse=True):
            self._end(start, zones.c.name == name, zones.c.start < spared_from.get(name, LATEST))
        self.add(added)

    def add(self, added: Sequence[StoredZone]) -> None:
        """Store zones beside those of their names."""
        for zone in added:
            own = self._own(zones, name=zone.name, start=zone.start)
            part = 1 + (self.db.scalar(select(func.max(zones.c.part)).where(*own)) or 0)
            values = zone._asdict()
            self._upsert(zones, part=part, group_name=values.pop("group"), **values)
        if added:
            self._changed(min(zone.start for zone in added))

    def end(self, name: str, time: int) -> bool:
        """End every zone of this name, and say whether any held then or later."""
        self._changed(time)
        return self._end(time, zones.c.name == name)

    def end_part(self, zone: StoredZone, part: int, time: int) -> None:
        self._changed(time)
        self._end(time, zones.c.name == zone.name, zones.c.start == zone.start, zones.c.part == part)

    def moves(self) -> list[StoredMove]:
        """Every move, oldest first."""
        query = select(moves).where(*self._own(moves)).order_by(moves.c.start, moves.c.group_name)
        return [
            StoredMove(row.group_name, row.start, row.settled, _zones_of(row.zone, row.further_zones))
            for row in self.db.execute(query)
        ]

    def add_move(self, move: StoredMove) -> None:
        first, *further = move.zones or ("",)
        times = {"start": move.start, "settled": move.settled}
        self._upsert(moves, group_name=move.group, zone=first, further_zones=json.dumps(further), **times)
        self._changed(move.start)

    def drop_moves(self, group: str | None, since: int) -> int:
        """Take back a group's moves that start from this time on, or with None every group's, and give their count."""
        self._changed(since)
        return self._delete(moves, moves.c.start >= since, **({} if group is None else {"group_name": group}))

    def _end(self, time: int, *which: ColumnElement[bool]) -> bool:
        holding = (*which, zones.c.end > time)
        dropped = self._delete(zones, *holding, zones.c.start >= time)
        ended = self.db.execute(update(zones).where(*self._own(zones), *holding).values(end=time)).rowcount
        return bool(dropped + ended)

    def _changed(self, since: int) -> None:
        self._sibling(Invalidation).reference_data_changed(since)


def _zones_of(first: str, further: str | None) -> tuple[str, ...]:
    return (first, *json.loads(further or "[]")) if first else ()
