"""What the service's own TOML files share: secrets, addresses, and errors that show neither."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, SecretStr, ValidationError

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


Secret = Annotated[SecretStr, BeforeValidator(_from_environment)]
"""Text, or `{ env = "NAME" }`."""
Address = Annotated[str, AfterValidator(_is_private)]


def load_file(kind: type[Settings], path: Path) -> Settings:
    try:
        return kind.model_validate(tomllib.loads(decode(path.read_bytes(), str(path))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        # The value is left out, as it may be a password.
        problem = error.errors()[0]
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        raise InputError(f"{path}: {place}{': ' * bool(place)}{problem['msg'].removeprefix('Value error, ')}") from None
