"""Which animal wears which device, and when."""

from collections.abc import Iterable

import numpy as np
from sqlalchemy import select, update

from ethostream.streams.core.assignment import Deployment, check_deployments
from ethostream.streams.core.rows import Rows, key_of
from ethostream.streams.store.animals import Animals
from ethostream.streams.store.invalidation import Invalidation
from ethostream.streams.store.names import Names
from ethostream.streams.store.schema.populations import deployments, origins
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.sql_arrays import among
from ethostream.streams.store.upsert import columns_of, upsert


class Deployments(PopulationScope):
    """One population's deployments. A change moves the stored records that it bears on."""

    def all(self) -> list[Deployment]:
        """Every deployment, in the order of device and time."""
        rows = self.db.execute(select(deployments).where(*self._own(deployments))).all()
        names = self._sibling(Names).of({key for row in rows for key in (row.device, row.animal)})
        found = (Deployment(names[row.device], names[row.animal], row.start, row.end) for row in rows)
        return sorted(found, key=lambda each: (each.device, each.start))

    def add(self, added: Iterable[Deployment]) -> None:
        """Store deployments, each in the place of any with its device and start. Overlaps are refused."""
        renames, stored = self._sibling(Animals).renames(), self.all()
        new = sorted({each._replace(animal=renames.get(each.animal, each.animal)) for each in added} - set(stored))
        if not new:
            return
        replaced = {(each.device, each.start) for each in new}
        check_deployments([*(each for each in stored if (each.device, each.start) not in replaced), *new])
        self._sibling(Names).add({name for each in new for name in (each.device, each.animal)})
        rows = ((key_of(each.device), key_of(each.animal), each.start, each.end) for each in new)
        upsert(self.db, deployments, {"population": self.population}, columns_of(Deployment._fields, rows))
        self._reassign({each.device for each in new})

    def remove(self, removed: Deployment) -> None:
        self._delete(deployments, device=key_of(removed.device), start=removed.start)
        self._reassign([removed.device])

    def note_origins(self, records: Rows) -> None:
        """Record whose the records of each device and import are, so that a change need not search every animal's."""
        for field in ("device", "claimed", "imports"):
            pairs = np.unique(np.column_stack([records[field], records["animal"]])[records[field] != 0], axis=0)
            columns = {"origin": pairs[:, 0].tolist(), "animal": pairs[:, 1].tolist()}
            upsert(self.db, origins, {"population": self.population}, columns, replace=False)

    def rename_animal(self, old: int, new: int) -> None:
        self._change_animal(deployments, old, new)

    def forget_animal(self, animal: int, now: int) -> None:
        """End an animal's deployments. They stay, or its records would come back under their device's name."""
        self._delete(origins, animal=animal)
        self._delete(deployments, deployments.c.start >= now, animal=animal)
        running = (*self._own(deployments, animal=animal), deployments.c.end > now)
        self.db.execute(update(deployments).where(*running).values(end=now))

    def holders(self, keys: Iterable[int]) -> set[int]:
        """The animals under which records may lie that came from these devices or imports, or under these names."""
        query = select(origins.c.animal).where(*self._own(origins), among(self.db, origins.c.origin, keys))
        return set(self.db.scalars(query))

    def _reassign(self, devices: Iterable[str]) -> None:
        # A deployment's device may be what its records gave as their device, or as their animal.
        keys = set(map(key_of, devices))
        self._sibling(Invalidation).assignment_changed(sorted(keys | self.holders(keys)))
