"""Access tokens. Only a hash is stored: a token is 256 random bits, so a fast one is enough."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from ethostream.streams.store.schema.service import tokens


class Grant(NamedTuple):
    """What a token allows."""

    id: int
    role: str
    population: int | None
    """None for all."""
    note: str
    created: int


_GRANTS = select(*(tokens.c[name] for name in Grant._fields))


class Tokens:
    """The store's access tokens."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def add(self, role: str, population: int | None, note: str, now: int) -> str:
        """Make a token and give its text, which cannot be had again."""
        token = f"etho_{secrets.token_hex(32)}"
        values = {"role": role, "population": population, "note": note, "created": now}
        self.db.execute(insert(tokens).values(digest=_digest(token), **values))
        return token

    def find(self, token: str) -> Grant | None:
        row = self.db.execute(_GRANTS.where(tokens.c.digest == _digest(token))).first()
        return Grant(*row) if row else None

    def all(self) -> list[Grant]:
        return [Grant(*row) for row in self.db.execute(_GRANTS.order_by(tokens.c.id))]

    def revoke(self, number: int) -> bool:
        """End a token, and say whether there was one of this number."""
        return bool(self.db.execute(delete(tokens).where(tokens.c.id == number)).rowcount)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
