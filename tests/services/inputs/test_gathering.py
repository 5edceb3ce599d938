import asyncio
from concurrent.futures import Future

from ethostream.services.base.errors import UnavailableError
from ethostream.services.inputs.records import gathering
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.streams.core.records import FIXES


class SlowGateway:
    def __init__(self):
        self.offers = []

    def offer(self, population, submission):
        self.offers.append((population, sorted(submission.names.values()), Future()))
        return self.offers[-1][-1]


def arrivals_of(animal):
    arrivals = Arrivals("API")
    assert arrivals.add(FIXES, {"animal": animal, "time": "2026-05-04T06:00:00Z", "lon": 1, "lat": 2}) is None
    return arrivals


def test_no_request_is_answered_before_its_own_batch_is_stored(monkeypatch):
    monkeypatch.setattr(gathering, "ANSWER_WITHIN_S", 0.3)

    async def scene():
        gateway = SlowGateway()
        gatherer = gathering.Gathering(gateway)
        requests = [asyncio.create_task(gatherer.store(1, arrivals_of("first")))]
        while not gateway.offers:
            await asyncio.sleep(0)
        requests += [
            asyncio.create_task(gatherer.store(key, arrivals_of(name)))
            for key, name in zip((1, 1, 1, 2), "abcd", strict=True)
        ]
        while len(gateway.offers) < 3:
            await asyncio.sleep(0.001)
        assert [offer[:2] for offer in gateway.offers] == [(1, ["first"]), (1, ["a", "b", "c"]), (2, ["d"])]
        assert not any(each.done() for each in requests)
        requests.pop(1).cancel()
        gateway.offers[1][2].set_result(None)
        gateway.offers[2][2].set_exception(UnavailableError("the disk is full"))
        return [each and str(each) for each in await asyncio.gather(*requests, return_exceptions=True)]

    assert asyncio.run(scene()) == ["storing takes too long", None, None, "the disk is full"]
