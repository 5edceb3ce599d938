"""When a population's animals wear a collar, which bounds their alerts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.services.base import clock
from ethostream.services.pipeline.alerts.absences import Absences
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, key_of, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.population import PopulationStore


class DeploymentPeriods:
    """The times within which each animal can have alerts: while it wears a collar and is not away, until its fate."""

    def __init__(self, population: PopulationStore) -> None:
        self.fates = population.animals.fates()
        self.worn: dict[int, list[range]] = defaultdict(list)
        for each in population.deployments.all():
            self.worn[key_of(each.animal)].append(range(each.start, each.end))
        last_ends = {animal: max(each.stop for each in spans) for animal, spans in self.worn.items()}
        self.taken_off = {animal: end for animal, end in last_ends.items() if end < LATEST}
        self.absences = Absences(population, self.worn)

    def is_tracked(self, population: PopulationStore, animal: int, time: int) -> bool:
        """Whether an animal should be heard at this time."""
        gone = animal in self.fates and self.fates[animal].time <= time
        away = any(each.start <= time < each.end for each in self.absences.holding(population, animal))
        return self._wears(animal, time) and not gone and not away

    def deployed(self, silences: Rows) -> Rows:
        """Keep the silences that open within a deployment: an animal is not silent between collars."""
        kept = [self._wears(animal, time) for animal, time in silences[["animal", "time"]].tolist()]
        return take(silences, np.array(kept, bool))

    def while_tracked(self, population: PopulationStore, episodes: Sequence[Episode], as_of: int) -> Iterator[Episode]:
        """End each animal's episodes with its fate, or when its last collar is taken off, and cut out its absences."""
        bare = np.array(sorted({each.animal for each in episodes if each.animal in self.taken_off}), np.int64)
        heard = population.progress(INTAKE).load(bare)[["animal", "until"]].tolist()
        ends = {animal: self.taken_off[animal] for animal, until in heard if EARLIEST < until < self.taken_off[animal]}
        # The last tick may be older than a fate that was given as "now".
        now = max(as_of, clock.now())
        for episode in self.absences.outside(population, episodes, as_of):
            fate = self.fates.get(episode.animal)
            if episode.opened <= (end := min(ends.get(episode.animal, OPEN), fate.time if fate else OPEN)):
                yield episode._replace(closed=min(episode.closed, end)) if end <= now else episode

    def alarms(self) -> list[tuple[int, int]]:
        """Each animal and time at which an alert may open or close with no new record."""
        fates = ((animal, fate.time) for animal, fate in self.fates.items())
        return [*self.absences.endings(), *fates, *self.taken_off.items()]

    def _wears(self, animal: int, time: int) -> bool:
        return animal not in self.worn or any(time in each for each in self.worn[animal])
