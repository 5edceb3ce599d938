"""Simulated cattle and seals, posted steadily. Some records come late and some twice."""

import threading
from collections import defaultdict
from contextlib import suppress

import httpx
import numpy as np

from ethostream.models.parameters import DAY, HOUR, MINUTE
from ethostream.services.base import clock
from ethostream.services.base.choices import Species
from ethostream.services.simulation.species import simulate
from tests.support.service import as_items

ROUND_S = 1
SPECIES = {"cattle": (Species.CATTLE, 2 * MINUTE), "seals": (Species.SEALS, HOUR // 2)}
"""Each with how much of its track goes into a round."""


def rounds_of(cattle, count, seed):
    """Each round is a list of posts: a population, a stream, rows and their names."""
    rng, rounds = np.random.default_rng(seed), defaultdict(list)
    for population, (species, step) in SPECIES.items():
        start = (clock.now() - count * step) // DAY * DAY
        animals = cattle if species is Species.CATTLE else 3
        simulation = simulate(species, animals=animals, days=count * step / DAY, seed=seed, start=start)
        for stream, rows in simulation.records.items():
            rows = np.concatenate([rows, rng.choice(rows, len(rows) // 50)])
            due = (rows["time"] - start) // step + (rng.random(len(rows)) < 0.01) * rng.geometric(0.02, len(rows))
            order = np.argsort(due, kind="stable")
            numbers, starts = np.unique(due[order], return_index=True)
            for number, own in zip(numbers.tolist(), np.split(rows[order], starts[1:]), strict=True):
                rounds[number].append((population, stream, own, simulation.names))
    return [rounds[number] for number in range(count)]


class Sender(threading.Thread):
    """A post that is refused is tried again, and one that is acknowledged never is."""

    def __init__(self, service, rounds):
        super().__init__(daemon=True)
        self.service, self.rounds, self.stopping = service, rounds, threading.Event()
        self.acknowledged, self.rounds_sent, self.refusals = [], 0, 0

    def run(self):
        for posts in self.rounds:
            for post in posts:
                while not self._accepted(*post):
                    self.refusals += 1
                    if self.service.client.is_closed:
                        return
                    threading.Event().wait(ROUND_S / 4)
                self.acknowledged.append(post)
            self.rounds_sent += 1
            if self.stopping.wait(ROUND_S):
                return

    def _accepted(self, population, stream, rows, names):
        with suppress(httpx.TransportError):
            path = f"/api/v1/populations/{population}/{stream}"
            response = self.service.client.post(path, json=as_items(stream, rows, names))
            assert response.status_code in (200, 503), response.text
            return response.is_success
        return False
