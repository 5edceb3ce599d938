"""Profiles, as the library gives them."""

import os
from typing import Any

from ethostream.services import profiles as stored
from ethostream.services.base.errors import InputError
from ethostream.services.profiles import BUILT_IN, Profile
from ethostream.services.public.arguments import PathName


def profiles() -> list[str]:
    """List the names of the built-in profiles.

    >>> "mammal" in profiles()
    True
    """
    return list(BUILT_IN)


def load_profile(name: PathName, **changes: Any) -> Profile:
    """Load a built-in profile or a TOML file. Changes are written as in a file that extends it.

    >>> profile = load_profile("mammal", spots={"stay_radius_m": 250}, alerts=False)
    >>> profile.spots.stay_radius_m, profile.alerts
    (250.0, None)
    """
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"a profile is a name or the path of a TOML file, not a {type(name).__name__}")
    return stored.load_profile(os.fspath(name), **changes)


def as_profile(profile: Profile | PathName) -> Profile:
    return profile if isinstance(profile, Profile) else load_profile(profile)
