"""How the patterns depend on MaxI, EPS and MinPts: one is varied at a time, as in the paper."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import ValidationError

from ethostream.models.parameters import LONGEST_DURATION, SECOND, UNITS
from ethostream.models.patterns.mining import least_animals
from ethostream.models.patterns.parameters import PatternParameters
from ethostream.services.base.errors import InputError
from ethostream.services.pipeline.patterns.groups import mine_groups, split
from ethostream.streams.core.job import Snapshot

SYMBOLS = {"longest_journey": "MaxI", "site_radius_m": "EPS.d", "stay_tolerance": "EPS.t", "least_animals": "MinPts"}
FACTORS = (0.4, 0.7, 1.0, 1.5, 2.0)


class Variation(NamedTuple):
    setting: str
    value: str
    parameters: PatternParameters


def chosen_trials(parameters: PatternParameters, wishes: Sequence[str]) -> list[Variation]:
    """From texts such as `longest_journey=5d,10d`. The paper's symbols serve as names too."""
    names = {symbol.lower(): setting for setting, symbol in SYMBOLS.items()} | {each: each for each in SYMBOLS}
    trials = []
    for wish in wishes:
        name, _, values = wish.partition("=")
        if name.strip().lower() not in names or not values:
            raise InputError(f"--vary {wish}: give one of {', '.join(SYMBOLS)} and its values, as in least_animals=3,5")
        trials += [_trial(parameters, names[name.strip().lower()], value.strip()) for value in values.split(",")]
    return trials


def usual_trials(parameters: PatternParameters, snapshot: Snapshot) -> list[Variation]:
    """From under half of each setting to twice it."""
    animals = (np.unique(snapshot.rows["animal"][part]) for part in split(snapshot.rows, snapshot.groups).values())
    needed = least_animals(parameters, max(map(len, animals), default=0))

    def scaled(duration: int) -> list[str]:
        name, unit = next((name, unit) for name, unit in UNITS.items() if duration % unit == 0 or unit == SECOND)
        return [f"{min(max(duration * factor, SECOND), LONGEST_DURATION) / unit:.12g} {name}" for factor in FACTORS]

    values = {
        "longest_journey": scaled(parameters.longest_journey),
        "site_radius_m": [f"{min(max(parameters.site_radius_m * factor, 1), 2e6):.10g}" for factor in FACTORS],
        "stay_tolerance": scaled(parameters.stay_tolerance),
        "least_animals": [str(max(round(needed * factor), min(needed, 2))) for factor in FACTORS],
    }
    return [_trial(parameters, setting, value) for setting, own in values.items() for value in dict.fromkeys(own)]


def sweep(snapshot: Snapshot, period: int, trials: Sequence[Variation]) -> pl.DataFrame:
    """One row for each trial and group."""
    return pl.DataFrame(
        [row for trial in trials for row in _outcomes(snapshot, period, trial)], infer_schema_length=None
    )


def _trial(parameters: PatternParameters, setting: str, value: str) -> Variation:
    # A share would override a small count.
    changes = {setting: value} | ({"least_share": 0} if setting == "least_animals" else {})
    try:
        return Variation(setting, value, PatternParameters.model_validate(parameters.model_dump() | changes))
    except ValidationError as error:
        raise InputError(f"{setting} = {value}: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def _outcomes(snapshot: Snapshot, period: int, trial: Variation) -> Iterator[Mapping[str, Any]]:
    rows = snapshot.rows
    found = mine_groups(rows, snapshot.groups, period, trial.parameters)
    for group, own in split(rows, snapshot.groups).items():
        mined = found.get(group)
        patterns = mined.patterns if mined else []
        used = np.unique(np.concatenate([own[:0], *(stage for pattern in patterns for stage in pattern)]))
        yield {
            "setting": trial.setting,
            "symbol": SYMBOLS[trial.setting],
            "value": trial.value,
            "group": group,
            "patterns": mined.found if mined else 0,
            "closed": len(patterns),
            "most_stages": max(map(len, patterns), default=0),
            "mean_stages": round(sum(map(len, patterns)) / max(len(patterns), 1), 2),
            "animals": len(np.unique(rows["animal"][used])),
            "share_of_stays": round(len(used) / len(own), 3),
            "capped": bool(mined and mined.capped),
        }
