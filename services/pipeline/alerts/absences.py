"""Keeps alerts out of the times at which an animal is in transit, or its collar is in store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ethostream.models.alerts.episodes import Episode
from ethostream.models.alerts.kinds import BATTERY, IMMOBILE, RESTING, SILENT
from ethostream.models.parameters import DAY, HOUR
from ethostream.services.pipeline.watch import TRANSITIONS
from ethostream.streams.core.population import Absence
from ethostream.streams.core.rows import LATEST, Column, Rows, take
from ethostream.streams.store.population import PopulationStore

TRANSIT, STORE = "transit", "store"
HEARD_IN_TRANSIT = (IMMOBILE, BATTERY)
PUT_AWAY_WITHIN, FITTED_WITHIN = 12 * HOUR, 2 * HOUR
"""The time that a collar takes to reach the store, and to get from there onto an animal."""
SWITCHED_OFF = 2 * DAY


class Absences:
    """Each animal's absences as they hold, so that one which nobody ends mutes no death.

    A collar is out of store when it is deployed again, leaves a place where it has lain, or is switched on again.
    """

    def __init__(self, population: PopulationStore, worn: Mapping[int, Sequence[range]]) -> None:
        self.of: dict[int, list[Absence]] = {}
        for each in population.alerts.absences():
            if each.kind == STORE:
                deployed = (span.start for span in worn.get(each.animal, ()) if span.start > each.start)
                each = each._replace(end=min([each.end, *deployed]))
            self.of.setdefault(each.animal, []).append(each)

    def endings(self) -> list[tuple[int, int]]:
        """Each animal and time at which an alert that was held back may open."""
        return [(each.animal, _resumes(each)) for own in self.of.values() for each in own]

    def holding(self, population: PopulationStore, animal: int) -> Iterator[Absence]:
        for each in self.of.get(animal, ()):
            if each.kind == STORE:
                rows = population.series(TRANSITIONS).read(animal, each.start + PUT_AWAY_WITHIN, each.end)
                woke = (rows["signal"] == SILENT) & (rows["time"] - rows["began"] >= SWITCHED_OFF)
                left = rows["time"][((rows["signal"] == RESTING) | woke) & ~rows["opens"]]
                each = each._replace(end=int(left.min(initial=each.end)))
            yield each

    def present(self, population: PopulationStore, rows: Rows, spared: Column | bool = False) -> Rows:
        """Leave out the rows from within an absence, but for the `spared` ones."""
        kept = np.ones(len(rows), bool)
        for animal in self.of.keys() & set(np.unique(rows["animal"]).tolist()):
            for each in self.holding(population, animal):
                kept &= (rows["animal"] != animal) | (rows["time"] < each.start) | (rows["time"] >= each.end)
        return take(rows, kept | spared)

    def outside(self, population: PopulationStore, episodes: Iterable[Episode], as_of: int) -> Iterator[Episode]:
        """End each episode when an absence starts. If its cause outlasts that, it opens again."""
        holding: dict[int, list[Absence]] = {}
        for episode in episodes:
            if episode.animal in self.of and episode.animal not in holding:
                holding[episode.animal] = list(self.holding(population, episode.animal))
            for each in holding.get(episode.animal, ()):
                muted = each.kind == STORE or episode.kind not in HEARD_IN_TRANSIT
                if muted and episode.opened < _resumes(each) and episode.closed > each.start:
                    if episode.opened < each.start:
                        yield episode._replace(closed=each.start)
                    if _resumes(each) >= episode.closed or as_of < _resumes(each) < LATEST:
                        break
                    episode = episode._replace(opened=_resumes(each))
            else:
                yield episode


def _resumes(absence: Absence) -> int:
    return min(absence.end + FITTED_WITHIN * (absence.kind == STORE), LATEST)
