"""The list of what was not used, each with its reason."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, nulls_first, select

from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import key_of
from ethostream.streams.store.names import Names
from ethostream.streams.store.schema.populations import names
from ethostream.streams.store.schema.service import rejections
from ethostream.streams.store.scope import PopulationScope
from ethostream.streams.store.upsert import columns_of, upsert


class ListedRejection(NamedTuple):
    """A rejection as it is stored."""

    id: int
    source: str
    row: int
    reason: str
    content: str | None
    received: int
    animal: str | None
    """The animal or the device that sent it, if that is known."""


class Cause(NamedTuple):
    """The rejections whose reasons differ only in their particulars."""

    cause: str
    example: str
    rejections: int


_STORED = ("source", "row", "reason", "content", "animal")
_LISTED = select(*[*(rejections.c[name] for name in ListedRejection._fields[:-1]), names.c.name]).outerjoin_from(
    rejections, names, (names.c.population == rejections.c.population) & (names.c.key == rejections.c.animal)
)


class Rejections(PopulationScope):
    """One population's rejected records."""

    def add(self, rejected: Iterable[Rejection], received: int) -> None:
        """List rejections. What is rejected again for the same reason is listed once."""
        storable = list(map(_storable, rejected))
        self._sibling(Names).add({each.name for each in storable if each.name})
        rows = ((*each[: len(_STORED)], _digest(each), _cause(each.reason)) for each in storable)
        columns = columns_of((*_STORED, "digest", "cause"), rows)
        upsert(self.db, rejections, {"population": self.population, "received": received}, columns, replace=False)

    def all(self) -> list[Rejection]:
        """Every rejection, in an order that does not depend on their arrival."""
        columns = [rejections.c[name] for name in _STORED]
        query = select(*columns).where(*self._own(rejections)).order_by(*map(nulls_first, columns))
        return [Rejection(*row) for row in self.db.execute(query)]

    def after(self, last_seen: int, limit: int) -> list[ListedRejection]:
        query = _LISTED.where(*self._own(rejections), rejections.c.id > last_seen).order_by(rejections.c.id)
        return [ListedRejection(*row) for row in self.db.execute(query.limit(limit))]

    def newest(self, limit: int) -> list[ListedRejection]:
        query = _LISTED.where(*self._own(rejections)).order_by(rejections.c.id.desc())
        return [ListedRejection(*row) for row in self.db.execute(query.limit(limit))]

    def causes(self) -> list[Cause]:
        """The causes, the commonest first."""
        query = select(rejections.c.cause, func.min(rejections.c.reason), func.count()).where(*self._own(rejections))
        query = query.group_by(rejections.c.cause).order_by(func.count().desc(), rejections.c.cause)
        return [Cause(*row) for row in self.db.execute(query)]

    def rename_animal(self, old: int, new: int) -> None:
        self._change_animal(rejections, old, new)

    def forget_animal(self, animal: int) -> None:
        self._delete(rejections, animal=animal)

    def drop(self, before: int) -> None:
        self._delete(rejections, rejections.c.received < before)


def _digest(rejection: Rejection) -> int:
    if rejection.identity:
        return key_of(rejection.identity)
    # Stored digests were made from this very text.
    return key_of("Rejection(source={!r}, row={!r}, reason={!r}, content={!r}, animal={!r})".format(*rejection))


def _cause(reason: str) -> str:
    return re.sub(r'\s*".*"|\s*[-\d.]*\d', "", reason)[:80]


def _storable(rejection: Rejection) -> Rejection:
    # A file's name need not be UTF-8, and PostgreSQL's text holds no NUL.
    return Rejection._make(
        field.encode(errors="backslashreplace").decode().replace("\0", "\\x00") if isinstance(field, str) else field
        for field in rejection
    )
