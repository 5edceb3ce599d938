"""Joins the requests that come while earlier ones are being stored, as making rows costs the same for one or fifty."""

import asyncio
from dataclasses import dataclass, field

from ethostream.services.base.errors import UnavailableError
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.records.gateway import Gateway

ANSWER_WITHIN_S = 4.0
"""Most webhooks wait five seconds, and try once."""
LONGEST_GATHERING_S = 0.05
BUSY_PAUSE_S = 0.01
"""Under load, the senders that have just been answered get this long to join the others."""


@dataclass
class Batch:
    """Some requests' arrivals, and how storing them has gone."""

    arrivals: Arrivals
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    problem: str | None = None
    is_long: bool = False
    """Whether making its rows would hold up the event loop."""


class Gathering:
    """The way from an event loop's requests to the gateway."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.batches: dict[tuple[int, str], Batch] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        self.gathering: asyncio.Task[None] | None = None

    async def store(self, population: int, arrivals: Arrivals, is_long: bool = False) -> None:
        """Return once they are stored."""
        if batch := self.batches.get((population, arrivals.source)):
            batch.arrivals.absorb(arrivals)
        else:
            batch = self.batches[population, arrivals.source] = Batch(arrivals)
        batch.is_long |= is_long
        self.gathering = self.gathering or asyncio.create_task(self._gather())
        await batch.answered.wait()
        if batch.problem:
            raise UnavailableError(batch.problem)

    async def _gather(self) -> None:
        while self.batches:
            batches, self.batches = self.batches, {}
            tasks = [asyncio.create_task(self._hand_in(population, each)) for (population, _), each in batches.items()]
            # The loop does not keep a task alive.
            self.tasks = {*tasks, *(task for task in self.tasks if not task.done())}
            await asyncio.wait(tasks, timeout=LONGEST_GATHERING_S)
            if self.batches:
                await asyncio.sleep(BUSY_PAUSE_S)
        self.gathering = None

    async def _hand_in(self, population: int, batch: Batch) -> None:
        batch.problem = "records cannot be stored"
        try:
            rows = await asyncio.to_thread(batch.arrivals.submission) if batch.is_long else batch.arrivals.submission()
            stored = asyncio.wrap_future(self.gateway.offer(population, rows))
            stored.add_done_callback(asyncio.Future.exception)
            await asyncio.wait([stored], timeout=ANSWER_WITHIN_S)
            if not stored.done():
                raise UnavailableError("storing takes too long")
            stored.result()
            batch.problem = None
        except UnavailableError as error:
            batch.problem = str(error)
        finally:
            batch.answered.set()
