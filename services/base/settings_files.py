"""What settings share, in files and from the console: secrets, addresses, and errors that show neither."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError

from ethostream.services.base.errors import InputError
from ethostream.services.base.text import decode

Settings = TypeVar("Settings", bound=BaseModel)


def _from_environment(value: object) -> object:
    if isinstance(value, dict) and set(value) == {"env"}:
        if str(value["env"]) not in os.environ:
            raise ValueError(f"the environment has no {value['env']}")
        return os.environ[value["env"]]
    return value


def _is_private(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")):
        raise ValueError("must start with https://, as a secret is sent to it")
    return url


def _is_a_page(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url) or not url.isprintable():
        raise ValueError("must be an address such as https://farm.example.org, with no password, ? or #")
    return url.rstrip("/")


Secret = Annotated[SecretStr, BeforeValidator(_from_environment)]
"""Text, or `{ env = "NAME" }`."""
Address = Annotated[str, AfterValidator(_is_private)]
ConsoleAddress = Annotated[str, Field(max_length=200), AfterValidator(_is_a_page)]


def load_file(kind: type[Settings], path: Path) -> Settings:
    try:
        return validated(kind, tomllib.loads(decode(path.read_bytes(), str(path))), f"{path}: ")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def validated(kind: type[Settings], values: object, source: str = "") -> Settings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        # The value is left out, as it may be a password.
        problem = error.errors()[0]
        keys = (part + 1 if isinstance(part, int) else part for part in problem["loc"])
        # Where a setting may be of several types, pydantic names each as if it were a key.
        place = ".".join(str(key) for key in keys if not re.search(r"[\[\]]|^time$", str(key)))
        raise InputError(f"{source}{place}{': ' * bool(place)}{problem['msg'].removeprefix('Value error, ')}") from None
