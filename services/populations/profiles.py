"""Adds populations and changes their profiles, for the API and the command line alike."""

import re

from ethostream.services.base.errors import InputError
from ethostream.services.base.settings_files import validated
from ethostream.services.profiles import Profile
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.store.transaction import Transaction


def add(db: Transaction, name: str, profile: Profile) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise InputError("a population's name goes in URLs and topics: use up to 64 letters, digits, '.', '_' and '-'")
    if name in db.population_ids():
        raise ConflictError(f"{name} is there already")
    db.add_population(name, profile.model_dump_json())


def changed(profile: Profile, **changes: object) -> Profile:
    """A profile with some of its keys replaced, checked as a file's would be."""
    return validated(Profile, profile.model_dump(mode="json") | changes)
