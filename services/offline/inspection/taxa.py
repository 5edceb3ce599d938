"""Which built-in profile is meant for a taxon."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

TAXON_ATTRIBUTES = ("species", "taxon", "animal_taxon", "scientific_name")


def taxa_of(attributes: Mapping[str, Mapping[str, str]]) -> set[str]:
    """The taxa that some animals' attributes name."""
    return {
        value for own in attributes.values() for key, value in own.items() if key.lower() in TAXON_ATTRIBUTES and value
    }


def profile_of(taxon: str) -> str | None:
    """The name of a profile, "none" if no profile fits, or None for a taxon that is not in the table.

    >>> [profile_of(name) for name in ("Ovis aries", "Ovis canadensis", "elephant seals", "Chelonia mydas", "Vombatus")]
    ['sheep', 'mammal', 'seal-haulout', 'none', None]
    """
    words, table = re.findall(r"[^\W\d_]+", taxon.lower()), _table()
    pairs = [" ".join(words[index : index + 2]) for index in range(len(words) - 1)]
    names = (form for name in (*pairs, *reversed(words)) for form in (name, name.removesuffix("s")))
    return next((table[name] for name in names if name in table), None)


@cache
def _table() -> dict[str, str]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name.strip(): profile for profile, names in listed.items() for name in names.split(",")}
