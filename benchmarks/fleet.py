"""Simulated cattle in any number, with a fix a minute: one simulated herd, repeated on farm after farm."""

from collections.abc import Iterator

import numpy as np
import shapely

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base.choices import Species
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations import zones
from ethostream.services.simulation.cattle import FARM
from ethostream.services.simulation.species import simulate
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.messages import Envelope
from ethostream.streams.core.records import FIXES, LABELS
from ethostream.streams.core.rows import EARLIEST, Rows, join, key_of
from ethostream.streams.runtime import routing
from ethostream.streams.store import schema
from ethostream.streams.store.population import PopulationStore
from ethostream.streams.store.upsert import upsert

HERD = 100
FARMS_A_ROW, FARM_DEG = 40, 0.05
DAWN, MORNING = START + 290 * MINUTE, 10 * HOUR


class Fleet:
    """Collars are numbered in the order in which they report each minute, which has nothing to do with their herds."""

    def __init__(self, collars: int, start: int, minutes: int) -> None:
        herd = simulate(Species.CATTLE, animals=HERD, days=1.1 * (minutes + 20) * MINUTE / DAY, start=DAWN)
        self.tracks = np.stack([track.records[FIXES.name][:minutes] for track in herd.tracks], axis=1)
        self.start, (self.farms, self.cows) = start, np.divmod(np.random.default_rng(0).permutation(collars), HERD)
        # The farms lie where it is morning, as herds that all set out in the dark would raise alerts by the thousand.
        self.east = np.clip((360 * ((MORNING - start) % DAY) / DAY + 180) % 360 - 180, -170, 170)
        self.names = [f"farm-{farm}-cow-{cow}" for farm, cow in np.column_stack([self.farms, self.cows]).tolist()]
        self.keys = np.array([key_of(name) for name in self.names])
        self.names_by_key = dict(zip(self.keys.tolist(), self.names, strict=True))
        self.labels = join([LABELS.blank(), *(self._labels_of(cow, track) for cow, track in enumerate(herd.tracks))])

    def enrol(self, population: PopulationStore) -> None:
        """Each herd is a group, with a fence."""
        population.names.add(self.names)
        # In bulk, since a fleet may have a million members.
        members = {"animal": self.keys.tolist(), "group_name": [f"farm-{farm}" for farm in self.farms.tolist()]}
        upsert(
            population.animals.db,
            schema.populations.memberships,
            {"population": population.id, "start": EARLIEST},
            members,
        )
        fences = []
        for farm in range(self.farms.max() + 1):
            centre = shapely.Point(np.add(FARM, self._shift(farm)))
            fences.append(Zone(f"farm-{farm}", centre.buffer(0.4 * FARM_DEG), group=f"farm-{farm}"))
        zones.add(population, fences, EARLIEST)

    def fixes(self, minute: int, collars: slice = slice(None)) -> Rows:
        fixes, numbers = self.tracks[minute][self.cows[collars]], np.arange(len(self.keys))[collars]
        fixes["animal"], fixes["battery_pct"] = self.keys[collars], 80
        fixes["time"] = self.start + minute * MINUTE + numbers * 60 // len(self.keys) * (MINUTE // 60)
        east, north = self._shift(self.farms[collars])
        fixes["lon"], fixes["lat"] = (fixes["lon"] + east).round(6), (fixes["lat"] + north).round(6)
        return fixes

    def envelopes(self, population: int, fixes: Rows) -> Iterator[Envelope]:
        return routing.deliveries(population, FIXES, fixes, self.names_by_key, partitions=1)

    def _labels_of(self, cow: int, track) -> Rows:
        """Only the first farm has an observer."""
        labels = track.records.get(LABELS.name, LABELS.blank()).copy()
        labels["animal"] = key_of(f"farm-0-cow-{cow}")
        for field in ("time", "end"):
            labels[field] += self.start - DAWN
        return labels if cow < len(self.keys) else labels[:0]

    def _shift(self, farms):
        return self.east + FARM_DEG * (farms % FARMS_A_ROW), FARM_DEG * (farms // FARMS_A_ROW % FARMS_A_ROW)
