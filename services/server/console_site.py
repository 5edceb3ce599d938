"""How people reach the console: its address, its map, and the link with which the first admin comes in."""

import secrets
import threading
import time
from typing import Any

from ethostream.services.base import clock
from ethostream.services.base.choices import Role
from ethostream.services.base.settings import load_settings
from ethostream.services.base.settings_files import ConsoleAddress
from ethostream.services.base.strict import Strict
from ethostream.services.server.listening import LOOPBACK, USUAL_PORT
from ethostream.services.views.console.tiles import Tiles, load_tiles, tiles_of
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.store.database import Store
from ethostream.streams.store.tokens import new_invitation

KIND = "console"
FIRST_LINK_LASTS_S = 24 * 3600


class ConsoleSettings(Strict):
    """What an admin may choose of the console. Only what is named changes, and null removes it."""

    address: ConsoleAddress | None = None
    tiles: str | None = None
    tiles_credit: str | None = None


class ConsoleSite:
    """The console's settings in a running service. What the environment says holds before what is chosen."""

    def __init__(self, store: Store) -> None:
        self.store, self.lock = store, threading.Lock()
        self.public_url, self.tiles_in_environment = load_settings().public_url, load_tiles()
        self.listening = f"http://{LOOPBACK}:{USUAL_PORT}"
        self.first_invitation: tuple[str, float] | None = None
        with store.reading() as db:
            stored = [each for each in db.settings.all() if each.kind == KIND]
        self.number = stored[0].id if stored else None
        self.chosen = ConsoleSettings.model_validate(stored[0].values if stored else {})
        self.tiles = self.tiles_in_environment or _tiles(self.chosen)

    def address(self) -> str:
        return self.public_url or self.chosen.address or self.listening

    def described(self) -> dict[str, Any]:
        fixed = {"address": self.public_url, "tiles": self.tiles_in_environment}
        return {
            "address": self.public_url or self.chosen.address,
            "tiles": self.tiles and self.tiles.url,
            "tiles_credit": self.tiles and self.tiles.credit,
            "fixed": [name for name, value in fixed.items() if value],
        }

    def change(self, changes: ConsoleSettings) -> None:
        if self.public_url and "address" in changes.model_fields_set:
            raise ConflictError("the address is set by ETHOSTREAM_PUBLIC_URL")
        if self.tiles_in_environment and changes.model_fields_set - {"address"}:
            raise ConflictError("the map is set by ETHOSTREAM_TILES")
        with self.lock:
            chosen = self.chosen.model_copy(update=changes.model_dump(exclude_unset=True))
            tiles = _tiles(chosen)
            with self.store.writing() as db:
                number = self.number or db.settings.add(KIND, {})
                db.settings.change(number, chosen.model_dump())
            self.number, self.chosen, self.tiles = number, chosen, self.tiles_in_environment or tiles

    def first_link(self) -> str | None:
        """A link that makes an admin, if the store has no token. It is in no store, so it ends with the process."""
        with self.store.reading() as db:
            if db.tokens.all():
                return None
        self.first_invitation = new_invitation(), time.monotonic() + FIRST_LINK_LASTS_S
        return f"{self.address()}/#invitation={self.first_invitation[0]}"

    def accept(self, invitation: str) -> str | None:
        """Use an invitation up, and give the token that takes its place. None if it is used, unknown or too old."""
        with self.lock:
            text, until = self.first_invitation or ("", 0)
            if time.monotonic() < until and secrets.compare_digest(text.encode(), invitation.encode(errors="replace")):
                with self.store.writing() as db:
                    taken = any(grant.role == Role.ADMIN for grant in db.tokens.all())
                    token = None if taken else db.tokens.add(Role.ADMIN, None, "The first admin", clock.now())
                self.first_invitation = None
                return token
        # A stranger's guess must not take the write lock.
        with self.store.reading() as db:
            if not db.tokens.is_invitation(invitation):
                return None
        with self.store.writing() as db:
            return db.tokens.accept(invitation, clock.now())


def _tiles(chosen: ConsoleSettings) -> Tiles | None:
    return tiles_of(chosen.tiles or "", chosen.tiles_credit or "", "the map's address", "its credit")
