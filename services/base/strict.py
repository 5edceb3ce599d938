"""The base of every model of what a person or a program sends us, and the names in it."""

import re
from typing import Annotated
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ethostream.streams.core.validation import HAS_NUL, LONGEST_NAME


def same_case_for_euis(name: str) -> str:
    """Put a LoRaWAN device's EUI in capitals, as servers write it in either case."""
    return name.upper() if re.fullmatch(r"[0-9a-fA-F]{16}", name) else name


def _storable(name: str) -> str:
    if "\0" in name:
        raise ValueError(HAS_NUL)
    return normalize("NFC", name)


Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME), AfterValidator(_storable)]
Device = Annotated[Name, AfterValidator(same_case_for_euis)]


class Strict(BaseModel):
    """A model that refuses keys that it does not know, and numbers that are not finite."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False, extra="forbid"
    )
