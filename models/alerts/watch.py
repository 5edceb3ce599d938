"""Runs the rules that need only one animal's own reports. Zeroed arrays are an animal that has had none."""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts import device, movement
from ethostream.models.alerts.device import DeviceSettings
from ethostream.models.alerts.episodes import TRANSITION
from ethostream.models.alerts.kinds import SIGNALS
from ethostream.models.alerts.movement import MovementSettings
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.signals import PLACE
from ethostream.models.compiled import Array, kernel


class WatchState(NamedTuple):
    """The state of each rule, with an element for each animal."""

    places: Array
    crossings: Array
    paces: Array
    stillnesses: Array
    devices: Array


class Watch:
    """The rules on fences, running, stillness, silence and batteries, for many animals at once."""

    layout = (PLACE, movement.CROSSING, movement.PACE, movement.STILLNESS, device.DEVICE)

    def __init__(self, parameters: AlertParameters) -> None:
        fence, still, battery, off = parameters.fence, parameters.immobile, parameters.battery, (math.inf,) * 3
        self.movement = MovementSettings(
            *((fence.margin_m, fence.far_m, fence.top_speed_m_s) if fence else off),
            parameters.running.speed_m_s if parameters.running else math.inf,
            *((still.radius_m, float(still.by_day), float(still.at_all)) if still else off),
        )
        self.device = DeviceSettings(
            float(parameters.silent.shortest) if parameters.silent else math.inf,
            *((float(battery.percent), float(battery.volts)) if battery else (-1.0, -1.0)),
        )

    def advance(self, state: WatchState, bounds: Array, reports: Array) -> Array:
        # Pages of zeros that are never written cost nothing.
        out = np.zeros(len(reports) * SIGNALS, TRANSITION)
        return out[: _advance(state, bounds, reports, self.movement, self.device, out)].copy()

    def latest(self, state: WatchState, animals: Array) -> Array:
        """The silence that opens for each animal if nothing more is heard."""
        heard = np.flatnonzero(state.devices["heard"] if math.isfinite(self.device.shortest_silence) else [])
        out = np.zeros(len(heard), TRANSITION)
        out["animal"] = animals[heard]
        _latest(state, heard, self.device, out)
        return out


@kernel
def _advance(
    state: WatchState, bounds: Array, reports: Array, moves: MovementSettings, devices: DeviceSettings, out: Array
) -> int:
    written, work = 0, np.zeros((2, movement.MEDIAN_OF))
    for animal in range(len(bounds) - 1):
        place = state.places[animal]
        place["written"] = written
        for report in reports[bounds[animal] : bounds[animal + 1]]:
            device.check_silence(state.devices[animal], place, report, devices, out)
            device.check_battery(state.devices[animal], place, report, devices, out)
            # A logger that repeats its last position is alive, and says nothing new.
            if math.isnan(report["lon"]) or (report["lon"] == place["lon"] and report["lat"] == place["lat"]):
                continue
            movement.check_fence(state.crossings[animal], place, report, moves, out)
            movement.check_running(state.paces[animal], place, report, moves, out)
            movement.check_stillness(state.stillnesses[animal], place, report, moves, work, out)
            place["time"], place["lon"], place["lat"] = report["time"], report["lon"], report["lat"]
            place["fixes"] += 1
        written, place["written"] = place["written"], 0
    return written


@kernel
def _latest(state: WatchState, heard: Array, settings: DeviceSettings, out: Array) -> None:
    for row in range(len(heard)):
        device.describe_silence(state.devices[heard[row]], state.places[heard[row]], settings, out[row])
