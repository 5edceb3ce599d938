"""The source of map tiles. There is none unless one is chosen, since it learns where the animals are."""

import re
from typing import NamedTuple

from pydantic_settings import BaseSettings, SettingsConfigDict

from ethostream.services.base.errors import InputError

ORIGIN = re.compile(r"https?://(\{s\}\.)?[A-Za-z0-9.-]+(:\d+)?(?=/)")


class TileSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ETHOSTREAM_")

    tiles: str = ""
    tiles_credit: str = ""


class Tiles(NamedTuple):
    url: str
    credit: str
    origin: str
    """As a content security policy names it."""


def load_tiles() -> Tiles | None:
    settings = TileSettings()
    if not settings.tiles:
        return None
    origin, places = ORIGIN.match(settings.tiles), set(re.findall(r"\{-?(.*?)\}", settings.tiles))
    if not origin or not {"z", "x", "y"} <= places <= {"z", "x", "y", "s", "r"}:
        raise InputError("ETHOSTREAM_TILES must be an address such as https://tiles.example.org/{z}/{x}/{y}.png")
    if not settings.tiles_credit.strip():
        raise InputError("ETHOSTREAM_TILES needs ETHOSTREAM_TILES_CREDIT, the attribution that its source asks for")
    return Tiles(settings.tiles, settings.tiles_credit, origin[0].replace("{s}", "*"))
