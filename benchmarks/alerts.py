"""How often, and how soon, each kind of alert catches an event that is written into a real herd's tracks.

Run with `python -m benchmarks.alerts FIXES ZONES`.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.earthranger_rules import RULES
from benchmarks.injected_events import EVENTS, Event
from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import read_files
from ethostream.services.inputs.files.zones import read_zones
from ethostream.services.offline.run import run
from ethostream.services.profiles import load_profile
from ethostream.streams.core.rows import Column, Rows, key_of

ROUNDS = 6
EXCLUSIVE = 4
"""Of each kind in a round, so that the herd as a whole stays as it was."""
SETTLING_DAYS = 3


class Herd:
    def __init__(self, fixes: Path, zones: Path) -> None:
        given, self.zones = read_files([fixes], clock.now()), read_zones(zones, ReadOptions()).zones
        fixes_, self.names = given.records["fixes"], given.names
        self.tracks = {key: fixes_[fixes_["animal"] == key] for key in np.unique(fixes_["animal"]).tolist()}
        self.profile = load_profile("cattle").model_copy(update={"tracker": None})

    def openings(self, changed: dict[int, Rows]) -> dict[tuple[int, str], Column]:
        block = Block("herd", "fixes", records=np.concatenate(list((self.tracks | changed).values())), names=self.names)
        table = run([block], self.profile, clock.now(), zones=self.zones).results["alerts.csv"]
        grouped = table.group_by("animal", "kind").agg(pl.col("opened").dt.epoch("us"))
        return defaultdict(
            lambda: np.zeros(0), {(key_of(name), kind): np.array(times) for name, kind, times in grouped.rows()}
        )

    def starts(self, animal: int, event: Event) -> Iterator[int]:
        """The days on which the collar worked from well before the event to its end."""
        times, lon = self.tracks[animal]["time"], self.tracks[animal]["lon"][0]
        for day in range(times[0] // DAY, times[-1] // DAY):
            start = int(day * DAY + (event.solar_hour - lon / 15) * HOUR)
            hours = np.unique(times[(times >= start - SETTLING_DAYS * DAY) & (times < start + event.lasts)] // HOUR)
            if (
                len(hours) >= 0.9 * (SETTLING_DAYS * DAY + event.lasts) / HOUR
                and times[-1] > start + event.lasts + HOUR
            ):
                yield start

    def crossing(self, fixes: Rows, start: int) -> int:
        """A fence alert's delay counts from the first fix outside."""
        exits = RULES["fence"](fixes[fixes["time"] >= start], [zone.shape for zone in self.zones])
        return int(exits[0]) if len(exits) else start


def delay(openings: Column, start: int, end: int) -> float:
    within = openings[(openings >= start) & (openings <= end)]
    return float(within.min() - start) if len(within) else np.nan


def summary(delays: Sequence[float], false: int, animal_days: float) -> str:
    caught = [each for each in delays if not np.isnan(each)]
    times = f"{np.median(caught) / HOUR:5.1f} {max(caught) / HOUR:5.1f}" if caught else f"{'-':>5} {'-':>5}"
    return f"{len(caught):>3}/{len(delays):<3} {times} {100 * false / animal_days:6.1f}"


def main(herd: Herd) -> None:
    rng, shapes = np.random.default_rng(0), [zone.shape for zone in herd.zones]
    ours, theirs = defaultdict(list), defaultdict(list)
    for group in (EVENTS[:4], EVENTS[4:6], EVENTS[6:8], EVENTS[8:]):
        for _ in range(ROUNDS):
            changed, trials = {}, []
            for event in group:
                free = [animal for animal in herd.tracks if animal not in changed and list(herd.starts(animal, event))]
                for animal in rng.permutation(free)[:EXCLUSIVE].tolist():
                    start = int(rng.choice(list(herd.starts(animal, event))))
                    changed[animal] = event.inject(herd.tracks[animal], start, rng)
                    trials.append(
                        (
                            event,
                            animal,
                            herd.crossing(changed[animal], start) if event.kind == "fence" else start,
                            start + event.lasts,
                        )
                    )
            found = herd.openings(changed)
            for event, animal, start, end in trials:
                ours[event].append(delay(found[animal, event.kind], start, end))
                if rule := RULES.get(event.kind):
                    theirs[event].append(delay(rule(changed[animal], shapes), start, end))

    untouched = herd.openings({})
    days = sum(len(np.unique(fixes["time"] // (60 * MINUTE))) for fixes in herd.tracks.values()) / 24
    print(f"{len(herd.tracks)} animals, {days:.0f} days with fixes. Caught; median and longest delay in hours;")
    print("alerts in 100 animal-days of the untouched tracks, where real events count too.")
    print(f"{'':<42}{'Ethostream':<29}EarthRanger's rule")
    for event in EVENTS:
        line = summary(ours[event], sum(len(untouched[animal, event.kind]) for animal in herd.tracks), days)
        if rule := RULES.get(event.kind):
            line += "   " + summary(
                theirs[event], sum(len(rule(fixes, shapes)) for fixes in herd.tracks.values()), days
            )
        print(f"{event.kind:<14}{event.name:<28}{line}")

    for event in EVENTS[4:8]:
        days_, counts = np.unique(
            [start // HOUR for animal in herd.tracks for start in herd.starts(animal, event)], return_counts=True
        )
        start = int(days_[counts.argmax()]) * HOUR
        present = {
            key: fixes
            for key, fixes in herd.tracks.items()
            if ((fixes["time"] > start) & (fixes["time"] < start + DAY)).any()
        }
        found = herd.openings({key: event.inject(fixes, start, rng) for key, fixes in present.items()})
        raised = [
            sum(
                not np.isnan(delay(each[animal, kind], start, start + event.lasts))
                for animal in present
                for kind in ("low_activity", "high_activity")
            )
            for each in (found, untouched)
        ]
        print(f"Each of {len(present)} {event.name}: {raised[0]} activity alerts, against {raised[1]} untouched")


if __name__ == "__main__":
    main(Herd(*map(Path, sys.argv[1:3])))
