"""Random renames, moves, corrections, imports and undos, against a plain record of who wore what."""

from collections import defaultdict
from contextlib import suppress

import numpy as np
import pytest

from ethostream.models.parameters import MINUTE
from ethostream.services.populations import animals
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.records import FIXES
from tests.support.collars import EUI, Yard, wearing

COLLARS = [("Bella", "tag-77"), ("collar-2", EUI), (None, "c7"), ("Ada", None)]
"""What each one's fixes give as their animal and device. Collar i sends at the minutes that leave i over by four."""
MINUTES = 120
LONGITUDES = [10.123456789012, 10.12345679]


class Truth:
    """What the person means, in plain Python."""

    def __init__(self, yard, rng):
        self.yard, self.rng, self.new_names = yard, rng, (f"cow-{number}" for number in range(1000))
        self.wearers = [{-1: animal or device} for animal, device in COLLARS]
        """For each collar, its wearers by the minute from which they have it."""
        self.ends, self.sources, self.standing = {}, defaultdict(set), []
        for collar, (animal, device) in enumerate(COLLARS):
            yard.send([collar], animal, device, lon=LONGITUDES[0])
            self.sources[collar].add(0)

    def wearer_at(self, minute):
        own = self.wearers[minute % 4]
        return own[max(start for start in own if start <= minute)] if minute < self.ends.get(minute % 4, 1e9) else None

    def called(self, collar):
        animal, device = COLLARS[collar]
        return self.rng.choice([device, animal]) if device == EUI else device or animal

    def send(self, number=0):
        for collar, (animal, device) in enumerate(COLLARS):
            minutes = self.rng.choice(np.arange(collar, MINUTES, 4), 5).tolist()
            self.yard.send(minutes, animal, device, number, lon=self.rng.choice(LONGITUDES))
            for minute in minutes:
                self.sources[minute].add(number)

    def upload(self):
        self.standing.append(self.yard.start_import())
        self.send(self.standing[-1])

    def undo(self):
        if self.standing:
            self.yard.undo(self.standing.pop(self.rng.integers(len(self.standing))))

    def move(self):
        collar, minute = int(self.rng.integers(4)), int(self.rng.integers(4, MINUTES))
        known = sorted({name for own in self.wearers for name in own.values()})
        animal = str(self.rng.choice([next(self.new_names), self.rng.choice(known)]))
        if minute < self.ends.get(collar, 1e9) and animal != self.wearer_at(minute // 4 * 4 - 4 + collar):
            self.yard.give(self.called(collar), animal, minute, move=True)
            self.wearers[collar] = {start: name for start, name in self.wearers[collar].items() if start < minute}
            self.wearers[collar][minute] = animal
            self.ends.pop(collar, None)

    def last_move(self):
        collar = int(self.rng.integers(4))
        *_, earlier, start = None, *sorted(self.wearers[collar])
        return collar, earlier, start

    def correct(self):
        collar, earlier, start = self.last_move()
        if earlier is not None:
            new = int(self.rng.integers(max(earlier + 1, 4), MINUTES))
            end = int(self.rng.integers(new + 1, MINUTES + 1)) if self.rng.random() < 0.4 else None
            called = self.called(collar)
            change = wearing(called, self.wearers[collar][start], new, end)
            self.yard.redeploy(lambda plan: plan.edit(called, START + start * MINUTE, change))
            self.wearers[collar][new] = self.wearers[collar].pop(start)
            self.ends[collar] = end or 1e9

    def take_back(self):
        collar, earlier, start = self.last_move()
        if earlier is not None:
            self.yard.redeploy(lambda plan: plan.remove(self.called(collar), START + start * MINUTE, move=True))
            del self.wearers[collar][start]

    def rename(self):
        with suppress(IndexError):
            old, new = sorted(self.yard.minutes())[self.rng.integers(5)], next(self.new_names)
            with self.yard.handle.writing() as stored:
                animals.rename(stored, old, new)
            self.wearers = [{at: new if name == old else name for at, name in own.items()} for own in self.wearers]


@pytest.mark.parametrize("seed", range(4))
def test_every_accepted_fix_is_with_the_right_animal_or_marked_as_unused(store_url, seed):
    yard, rng = Yard(store_url), np.random.default_rng(seed)
    truth = Truth(yard, rng)
    acts = [truth.send, truth.upload, truth.undo, truth.move, truth.move, truth.correct, truth.take_back, truth.rename]
    for index in rng.integers(len(acts), size=24):
        acts[index]()

    expected = defaultdict(list)
    for minute, sources in sorted(truth.sources.items()):
        if sources & {0, *truth.standing}:
            expected[truth.wearer_at(minute)].append(minute)
    unused = expected.pop(None, [])
    assert yard.minutes() == expected
    fixes = yard.rows(FIXES)
    assert sorted((fixes["time"][fixes["undeployed"]] - START) // MINUTE) == unused
