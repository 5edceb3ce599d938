"""When a population's animals wear a collar, which bounds their alerts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import Connection

from ethostream.models.alerts.episodes import OPEN, Episode
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, key_of, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store import registry
from ethostream.streams.store.progress import Progress


class DeploymentPeriods:
    def __init__(self, db: Connection, population: int) -> None:
        self.population, self.fates = population, registry.load_fates(db, population)
        self.worn: dict[int, list[range]] = defaultdict(list)
        for each in registry.load_deployments(db, population):
            self.worn[key_of(each.animal)].append(range(each.start, each.end))
        last_ends = {animal: max(each.stop for each in spans) for animal, spans in self.worn.items()}
        self.taken_off = {animal: end for animal, end in last_ends.items() if end < LATEST}

    def deployed(self, silences: Rows) -> Rows:
        """An animal is not silent between collars."""
        kept = [
            animal not in self.worn or any(time in each for each in self.worn[animal])
            for animal, time in silences[["animal", "time"]].tolist()
        ]
        return take(silences, np.array(kept, bool))

    def while_tracked(self, db: Connection, episodes: Sequence[Episode]) -> Iterator[Episode]:
        """An animal's alerts end with its fate, or when its last collar is taken off."""
        bare = np.array(sorted({each.animal for each in episodes if each.animal in self.taken_off}), np.int64)
        heard = Progress(db, self.population, INTAKE).load(bare)[["animal", "until"]].tolist()
        ends = {animal: self.taken_off[animal] for animal, until in heard if EARLIEST < until < self.taken_off[animal]}
        for episode in episodes:
            fate = self.fates.get(episode.animal)
            if episode.opened <= (end := min(ends.get(episode.animal, OPEN), fate.time if fate else OPEN)):
                yield episode._replace(closed=min(episode.closed, end))
