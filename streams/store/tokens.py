"""Access tokens and invitations. Only a hash is stored: a token is 256 random bits, so a fast one is enough."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from ethostream.streams.store.schema.service import tokens


class Grant(NamedTuple):
    """What a token allows."""

    id: int
    role: str
    population: int | None
    """None for all."""
    note: str
    created: int
    invited_until: int | None
    """For an invitation that has not been accepted. It allows nothing yet."""


_GRANTS = select(*(tokens.c[name] for name in Grant._fields))


class Tokens:
    """The store's access tokens."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def add(self, role: str, population: int | None, note: str, now: int, invited_until: int | None = None) -> str:
        """Make a token, or with `invited_until` an invitation, and give its text, which cannot be had again."""
        token = _new_token() if invited_until is None else new_invitation()
        values = {"role": role, "population": population, "note": note, "created": now, "invited_until": invited_until}
        self.db.execute(insert(tokens).values(digest=_digest(token), **values))
        return token

    def accept(self, invitation: str, now: int) -> str | None:
        """Use an invitation up, and give the token that takes its place. None if it is used, unknown or too old."""
        token = _new_token()
        waiting = update(tokens).where(tokens.c.digest == _digest(invitation), tokens.c.invited_until > now)
        return token if self.db.execute(waiting.values(digest=_digest(token), invited_until=None)).rowcount else None

    def is_invitation(self, text: str) -> bool:
        query = _GRANTS.where(tokens.c.digest == _digest(text), tokens.c.invited_until.is_not(None))
        return self.db.execute(query).first() is not None

    def find(self, token: str) -> Grant | None:
        query = _GRANTS.where(tokens.c.digest == _digest(token), tokens.c.invited_until.is_(None))
        return Grant(*row) if (row := self.db.execute(query).first()) else None

    def all(self) -> list[Grant]:
        return [Grant(*row) for row in self.db.execute(_GRANTS.order_by(tokens.c.id))]

    def revoke(self, number: int) -> bool:
        """End a token, and say whether there was one of this number."""
        return bool(self.db.execute(delete(tokens).where(tokens.c.id == number)).rowcount)


def new_invitation() -> str:
    return secrets.token_urlsafe(32)


def _new_token() -> str:
    return f"etho_{secrets.token_hex(32)}"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
