"""A simulated farm whose alerts a test can look at, and tracks to feed it."""

import numpy as np

from ethostream.models.parameters import MINUTE
from ethostream.services.base import clock
from ethostream.services.populations import alerts
from ethostream.services.populations.deployments import DeploymentChange, redeploy
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from tests.support.pipeline import Pipeline
from tests.support.tracks import changed, jitter, track

NAMES = "abcdefgh"


class Farm(Pipeline):
    def alerts(self, kind=None):
        with self.store.reading() as db:
            found = alerts.listed(db.population(self.population), only_open=False)
        return sorted(
            (each for each in found if kind in (None, each["kind"])), key=lambda each: (each["opened"], each["animal"])
        )

    def minutes(self, kind):
        """Each alert's animal, and the minutes from the start at which it opened and closed."""
        times = ((each["animal"], each["opened"], each["closed"]) for each in self.alerts(kind))
        return [
            (name, *(time and (clock.parse_time(time) - START) // MINUTE for time in both)) for name, *both in times
        ]

    def change(self, function, *arguments):
        with self.handle.writing() as stored:
            function(stored, *arguments)
        return self

    def deploy(self, device, animal, start=None, end=None):
        start, end = (time and clock.format_time(time) for time in (start, end))
        change = DeploymentChange(device=device, animal=animal, start=start, end=end)
        redeploy(self.handle, lambda plan: plan.add([change], move=False), merge=True)
        return self

    def acknowledge(self, *ids):
        return self.change(alerts.acknowledge, ids)


def watched_farm(path, profile):
    """A farm with only the stages that the watch's alerts need."""
    return Farm(path, changed(load_profile(profile), classifier=None, tracker=None, spots=None, patterns=None), NAMES)


def east(*metres, every_s=300, name="a", **fields):
    return track(np.outer(metres, [1, 0]) + jitter(len(metres), 1), every_s, name=name, **fields)


def herd_of(*tracks):
    return {"fixes": np.concatenate(tracks)}
