"""A farm whose messages a test can read, on a clock that it moves."""

import json
from contextlib import suppress

from httpx import Response

from ethostream.models.parameters import MINUTE, SECOND
from ethostream.services.base.errors import RemoteError
from ethostream.services.notify.notifier import Notifier
from ethostream.services.notify.settings import Receiver
from ethostream.services.simulation.tracks import START
from tests.support.farm import Farm, east

COWS = [f"cow-{number}" for number in range(20)]
STAYS_OUT = east(200, *[400] * 40)
FLAT = east(*range(0, 200, 2), battery_pct=5, name="b")


class Phone:
    """A webhook's far end."""

    def __init__(self):
        self.requests, self.status = [], 200

    def __call__(self, request):
        if self.status == 200:
            self.requests.append(request)
        return Response(self.status)

    @property
    def messages(self):
        return [json.loads(request.content) for request in self.requests]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class Night(Farm):
    """A farm whose one receiver is at `url`. Its clock is `ahead` of `now` only while alerts gather."""

    now, ahead = START - 5 * MINUTE, 0

    def tell(self, **settings):
        receiver = Receiver(
            **{"name": "r", "webhook": self.url, "secret": "k3y", "roll_call": False, "summary_on": False} | settings
        )
        self.notifier = Notifier(self.store, receiver, lambda: "https://farm.example.org")

    def live(self, fixes, until_minute, step=5):
        """Each fix arrives at its time."""
        while self.now < START + until_minute * MINUTE:
            before, self.now = self.now, self.now + step * MINUTE
            self.feed({"fixes": fixes[(fixes["time"] > before) & (fixes["time"] <= self.now)]}, as_of=self.now)
            self.notify()

    def notify(self):
        for self.ahead in (0, 31 * SECOND):
            with suppress(RemoteError):
                self.notifier.step()
        self.ahead = 0
