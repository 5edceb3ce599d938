"""A profile says which stages run for a population, and with what parameters."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, ValidationError, model_validator

from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.behaviour.parameters import ClassifierParameters
from ethostream.models.parameters import Duration, Parameters
from ethostream.models.patterns.parameters import PatternParameters, SpotParameters
from ethostream.models.smoothing.parameters import SmootherParameters
from ethostream.models.states.parameters import TrackerParameters
from ethostream.services.base.errors import InputError
from ethostream.services.base.text import decode
from ethostream.services.profiles.model_file import read_named_model

ALERTS = Path(__file__).with_name("alerts.toml")
BUILT_IN = {path.stem: path for path in sorted(ALERTS.parent.glob("*.toml")) if path != ALERTS}

FIXED_BY = {
    "classifier": {"longest_gap": "gaps_follow_fix_rate"},
    "tracker": {"step": "steps_follow_fix_rate", "longest_gap": "gaps_follow_fix_rate"},
    "spots": {"stay_radius_m": "learn_radius", "longest_gap": "gaps_follow_fix_rate"},
}
"""A user who states a scale means it: the switch that would take it from the data goes off, unless stated too."""
QUOTED_OR_ODD_SPACE = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|[^\S \t\r\n]|[\u200b\u2060\ufeff]""")


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a zone such as Europe/Madrid") from None


class Profile(Parameters):
    name: str | None = None
    """That of the built-in profile or of the file. The loader sets it."""
    quiet_after: Duration
    """The last estimates of an animal that has been silent this long become final."""
    budget_every: Duration | None = None
    """Budgets are also given for each period of this length."""
    smoother: SmootherParameters
    classifier: ClassifierParameters | None = None
    tracker: TrackerParameters | None = None
    spots: SpotParameters | None = None
    patterns: PatternParameters | None = None
    alerts: AlertParameters | None = None
    time_zone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    """Of the times in notifications, and of their quiet hours and digests."""

    @model_validator(mode="after")
    def _patterns_have_spots(self) -> Self:
        if self.patterns and not self.spots:
            raise ValueError("patterns are mined from spots, so turn both off or neither")
        return self


def load_profile(name: str) -> Profile:
    """By the name of a built-in profile, or the path of a TOML file."""
    table = _read(name, Path(), []) | {
        "name": name.strip().lower() if name.strip().lower() in BUILT_IN else Path(name).name
    }
    try:
        return Profile.model_validate({key: value for key, value in table.items() if value is not False})
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors()[:3])
        raise InputError(f"profile {name}: {problems}") from None


def _describe(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"]))
    plain = {"extra_forbidden": "there is no such setting", "missing": "is not set; set it, or extend a profile"}
    message = plain.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place}: {message}" if place else message


def _read(name: str, folder: Path, extending: list[Path]) -> dict[str, Any]:
    path = BUILT_IN.get(name.strip().lower()) or (folder / name).resolve()
    if path in extending:
        raise InputError(f"profile {name} extends itself")
    if not path.is_file():
        raise InputError(f"profile {name} is neither a file nor one of {', '.join(BUILT_IN)}")
    try:
        table = tomllib.loads(_with_plain_spaces(decode(path.read_bytes(), name)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"profile {name} is not valid TOML: {error}") from None
    read_named_model(table, path.parent)
    if path in BUILT_IN.values() and (alerts := tomllib.loads(ALERTS.read_text(encoding="utf-8")).get(path.stem)):
        table["alerts"] = alerts
    if path not in BUILT_IN.values():
        _fix_stated_scales(table)
    parent = table.pop("extends", None)
    return table if parent is None else _overlay(_read(str(parent), path.parent, [*extending, path]), table)


def _with_plain_spaces(text: str) -> str:
    """Replace the no-break and other odd spaces of pasted text, but for those in quotes, which are the user's own."""
    return QUOTED_OR_ODD_SPACE.sub(lambda found: found[1] or " ", text)


def _fix_stated_scales(table: dict[str, Any]) -> None:
    for name, switches in FIXED_BY.items():
        if isinstance(section := table.get(name), dict):
            for scale in switches.keys() & section.keys():
                section.setdefault(switches[scale], False)


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    tables = {
        key for key in base.keys() & changes.keys() if isinstance(base[key], dict) and isinstance(changes[key], dict)
    }
    return base | changes | {key: _overlay(base[key], changes[key]) for key in tables}
