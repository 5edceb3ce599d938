"""The source of map tiles. There is none unless one is chosen, since it learns where the animals are."""

import re
from typing import NamedTuple

from pydantic_settings import BaseSettings, SettingsConfigDict

from ethostream.services.base.errors import InputError

ORIGIN = re.compile(r"https?://(\{s\}\.)?[A-Za-z0-9.-]+(:[0-9]+)?(?=/)")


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
    """The source that the environment names."""
    settings = TileSettings()
    return tiles_of(settings.tiles, settings.tiles_credit, "ETHOSTREAM_TILES", "ETHOSTREAM_TILES_CREDIT")


def tiles_of(url: str, credit: str, url_name: str, credit_name: str) -> Tiles | None:
    """Check a source. The names are those under which the user gave its two parts."""
    if not url:
        return None
    origin, places = ORIGIN.match(url), set(re.findall(r"\{-?(.*?)\}", url))
    if not origin or not {"z", "x", "y"} <= places <= {"z", "x", "y", "s", "r"}:
        raise InputError(f"{url_name} must be an address such as https://tiles.example.org/{{z}}/{{x}}/{{y}}.png")
    if not credit.strip():
        raise InputError(f"{url_name} needs {credit_name}, the attribution that its source asks for")
    return Tiles(url, credit, origin[0].replace("{s}", "*"))
