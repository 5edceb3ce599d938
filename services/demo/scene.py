"""One simulated population, with its past and its future. Its times count from the start of the demo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ethostream.models.parameters import HOUR
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations.animals import AnimalChange
from ethostream.services.profiles import Profile, load_profile
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.rows import Rows, key_of, take
from ethostream.streams.core.samples import CELL

LENGTH = 12 * HOUR


def own_profile(name: str) -> Profile:
    return load_profile(str(Path(__file__).with_name(f"{name}.toml")))


@dataclass(frozen=True)
class Scene:
    name: str
    profile: Profile
    animals: Sequence[AnimalChange]
    records: Mapping[str, Rows]
    zones: Sequence[Zone] = ()

    @property
    def names(self) -> dict[int, str]:
        return {key_of(each.animal): each.animal for each in self.animals}

    def sent(self, opening: int, after: int, until: int) -> dict[str, Rows]:
        """What the tags send in this time, in a demo that starts at `opening`. A span is sent when it ends.

        Records of samples lie on a grid, so `opening` must too.
        """
        found = {}
        for stream, records in self.records.items():
            times = ("time", "end") if "end" in (records.dtype.names or ()) else ("time",)
            due = records[times[-1]] + opening + CELL * (stream == MOTION.name)
            rows = take(records, (due > after) & (due <= until))
            for field in times:
                rows[field] += opening
            rows["received"] = rows[times[-1]]
            if len(rows):
                found[stream] = rows
        return found
