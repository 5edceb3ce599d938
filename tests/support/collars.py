"""A population whose collars, imports and animals a test changes as a person would."""

import numpy as np

from ethostream.models.parameters import MINUTE
from ethostream.services.base import clock
from ethostream.services.populations import deployments, imports
from ethostream.services.populations.deployments import DeploymentChange
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import key_of
from tests.support.pipeline import Pipeline

EUI = "70B3D500000000AB"


def time_of(minute):
    return None if minute is None else clock.format_time(START + minute * MINUTE)


def wearing(device, animal, start=None, end=None):
    return DeploymentChange(device=device, animal=animal, start=time_of(start), end=time_of(end))


class Yard(Pipeline):
    def __init__(self, url, partitions=3):
        # Only the smoother runs, which shows whose each fix is.
        bare = dict.fromkeys(("classifier", "tracker", "spots", "patterns", "alerts"))
        super().__init__(url, load_profile("cattle").model_copy(update=bare), (), partitions)

    def send(self, minutes, animal=None, device=None, imported_by=0, lon=10.0):
        fixes = FIXES.blank(len(minutes))
        fixes["animal"], fixes["device"] = key_of(animal or device), key_of(device) if device else 0
        fixes["time"], fixes["lon"], fixes["lat"] = START + MINUTE * np.array(minutes), lon, 50.0
        fixes["received"], fixes["imports"], fixes["argos_class"] = clock.now(), imported_by, b"G"
        self.names |= {key_of(name): name for name in (animal, device) if name}
        self.submit(FIXES.name, fixes)
        return self

    def redeploy(self, change, merge=False):
        self.engine.drain()
        deployments.redeploy(self.handle, change, merge)
        return self

    def give(self, *deployment, move=False, merge=False):
        return self.redeploy(lambda plan: plan.add([wearing(*deployment)], move), merge)

    def start_import(self, name="a.csv"):
        with self.handle.writing() as stored:
            return stored.imports.start(name, clock.now())

    def undo(self, number):
        with self.handle.writing() as stored:
            imports.undo(stored, number)
        return self

    def minutes(self):
        """The minutes of each animal's positions."""
        positions = self.feed({}).rows(self.plan.outputs["smoother"])
        with self.handle.reading() as stored:
            names = stored.names.of()
        own = {names[key]: positions["time"][positions["animal"] == key] for key in set(positions["animal"].tolist())}
        return {name: ((times - START) // MINUTE).tolist() for name, times in own.items()}

    def listed(self, unstated=False):
        with self.handle.reading() as stored:
            return [tuple(each.values()) for each in deployments.list_deployments(stored, unstated)]
