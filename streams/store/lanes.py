"""Who owns each lane, and how far it has read."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select, update

from ethostream.streams.store.schema.rows import lanes
from ethostream.streams.store.upsert import upsert

_OWN = (lanes.c.stage == bindparam("own_stage"), lanes.c.partition == bindparam("own_partition"))
_EPOCH, _UPDATE = select(lanes.c.epoch).where(*_OWN).with_for_update(), update(lanes).where(*_OWN)


@dataclass
class Lease:
    """One process's ownership of a lane, and its place in the lane's input."""

    stage: str
    partition: int
    epoch: int
    """Each new owner raises it."""
    position: int
    """The next offset to take from Kafka."""
    revisions: dict[str, int]
    """The last revision taken from each sender."""

    @property
    def key(self) -> dict[str, object]:
        return {"own_stage": self.stage, "own_partition": self.partition}


class Lanes:
    """The stored state of all lanes."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def take_over(self, stage: str, partition: int, reads_reference_data: bool) -> Lease:
        new = {"stage": stage, "partition": partition, "epoch": 0, "position": 0, "revisions": "{}"}
        upsert(self.db, lanes, new, replace=False)
        raising = _UPDATE.values(epoch=lanes.c.epoch + 1, reads_reference_data=reads_reference_data).returning(lanes)
        row = self.db.execute(raising, {"own_stage": stage, "own_partition": partition}).one()
        return Lease(stage, partition, row.epoch, row.position, json.loads(row.revisions))

    def is_held(self, lease: Lease) -> bool:
        """Whether nobody has taken the lane over. If so, nobody can until this transaction ends."""
        return bool(self.db.scalar(_EPOCH, lease.key) == lease.epoch)

    def save(self, lease: Lease) -> None:
        self.db.execute(_UPDATE, lease.key | {"position": lease.position, "revisions": json.dumps(lease.revisions)})

    def stages(self) -> list[str]:
        """The stages and jobs that have ever run."""
        return list(self.db.scalars(select(lanes.c.stage).distinct()))

    def positions(self) -> dict[tuple[str, int], int]:
        """The next offset to take, by stage and partition."""
        return {(row.stage, row.partition): row.position for row in self.db.execute(select(lanes))}

    def reset_positions(self) -> None:
        self.db.execute(update(lanes).values(position=0))
