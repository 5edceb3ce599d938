"""Bytes to text, for every file that a person may have saved."""

import math

from charset_normalizer import from_bytes

from ethostream.services.base.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def encoding_of(data: bytes, source: str, advice: str = "save it as UTF-8") -> str:
    """The first that fits. Judged by how the text looks, good UTF-8 with rare signs in it can lose to Windows-1252."""
    fitting = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not fitting:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252; {advice}")
    return min((match.encoding for match in fitting), key=ENCODINGS.index)


def decode(data: bytes, source: str) -> str:
    return data.decode(encoding_of(data, source)).removeprefix("\ufeff")
