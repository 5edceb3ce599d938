"""Smoothed positions, behaviour, hidden states, home ranges and alerts from animal tracks.

>>> import ethostream
>>> ethostream.load_profile("mammal").name
'mammal'

`run` analyses files or data frames, `load` reads a service's store, and a `Stream` takes fixes as they come.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ethostream.services.base.errors import InputError
    from ethostream.services.profiles import Profile
    from ethostream.services.public.analysis import load, run
    from ethostream.services.public.frames import to_geopandas
    from ethostream.services.public.profiles import load_profile, profiles
    from ethostream.services.public.records import Records, read
    from ethostream.services.public.results import Results
    from ethostream.services.public.stream import Changes, Stream
    from ethostream.streams.core.errors import BrokerError, ConflictError, StoreError

__all__ = [
    "BrokerError",
    "Changes",
    "ConflictError",
    "InputError",
    "Profile",
    "Records",
    "Results",
    "StoreError",
    "Stream",
    "load",
    "load_profile",
    "profiles",
    "read",
    "run",
    "to_geopandas",
]

_MODULES = {
    "services.base.errors": ("InputError",),
    "services.profiles": ("Profile",),
    "services.public.analysis": ("load", "run"),
    "services.public.frames": ("to_geopandas",),
    "services.public.profiles": ("load_profile", "profiles"),
    "services.public.records": ("Records", "read"),
    "services.public.results": ("Results",),
    "services.public.stream": ("Changes", "Stream"),
    "streams.core.errors": ("BrokerError", "ConflictError", "StoreError"),
}

if not TYPE_CHECKING:
    # Every command and worker runs this file, so a name is imported only when it is first used.
    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
