"""The numbers that belong to the whole store."""

from sqlalchemy import Connection, select, update

from ethostream.streams.store.schema.rows import numbers
from ethostream.streams.store.upsert import upsert

# The row stays locked until the commit, so the numbers become visible in their order.
_NEXT = update(numbers).where(numbers.c.name == "sequence").values(value=numbers.c.value + 1).returning(numbers.c.value)


class Counters:
    """The store's count of partitions, the sequence number of its provisional rows, and when it was restored."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def initialise(self, partitions: int) -> None:
        """Give a new store its numbers, and leave those of any other."""
        upsert(self.db, numbers, {}, {"name": ["partitions", "sequence"], "value": [partitions, 0]}, replace=False)

    def partitions(self) -> int:
        # It never changes, and each read of a write buffer needs it.
        if not self.db.info.get("partitions"):
            self.db.info["partitions"] = self._load("partitions")
        return int(self.db.info["partitions"])

    def sequence(self) -> int:
        """The number of the last write of provisional rows. A live reader asks for what has changed after it."""
        return self._load("sequence")

    def next_sequence(self) -> int:
        return int(self.db.execute(_NEXT).scalar_one())

    def restored(self) -> int:
        """When the store was restored from a backup, in seconds since 1970, or 0."""
        return self._load("restored")

    def note_restore(self, seconds: int) -> None:
        upsert(self.db, numbers, {"name": "restored", "value": seconds})

    def _load(self, name: str) -> int:
        return self.db.scalar(select(numbers.c.value).where(numbers.c.name == name)) or 0
