"""Runs the rules that need only one animal's own reports. Zeroed arrays are an animal that has had none."""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models.alerts import belief, device, movement, ranging, stillness
from ethostream.models.alerts.device import DeviceSettings
from ethostream.models.alerts.episodes import CROSSINGS, STANDING, TRANSITION
from ethostream.models.alerts.kinds import IMMOBILE, SIGNALS
from ethostream.models.alerts.movement import MovementSettings
from ethostream.models.alerts.parameters import AlertParameters
from ethostream.models.alerts.signals import PLACE, note_all_well
from ethostream.models.alerts.stillness import StillnessSettings
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.geodesy import distance_m
from ethostream.models.parameters import DAY, HOUR

MOST_ROWS_A_REPORT = SIGNALS + 3 * CROSSINGS
TOP_SPEED_IN_RUNS = 5
"""Where a profile has no fence rule to give a top speed, it is so many times that of running."""


class WatchState(NamedTuple):
    """The state of each rule, with an element for each animal."""

    places: Array
    doubts: Array
    crossings: Array
    paces: Array
    stillnesses: Array
    haunts: Array
    rangings: Array
    devices: Array


class WatchSettings(NamedTuple):
    """The limits of all the rules, as kernels can take them."""

    movement: MovementSettings
    stillness: StillnessSettings
    confined_ratio: float
    device: DeviceSettings


class Watch:
    """The rules on fences, running, stillness, ranging and devices, for many animals at once."""

    layout = (
        PLACE,
        belief.DOUBT,
        np.dtype((movement.CROSSING, CROSSINGS)),
        movement.PACE,
        stillness.STILLNESS,
        np.dtype((stillness.HAUNT, stillness.HAUNTS)),
        ranging.RANGING,
        device.DEVICE,
    )

    def __init__(self, parameters: AlertParameters) -> None:
        ratio = float(parameters.confined.ratio) if parameters.confined else math.inf
        self.settings = WatchSettings(_movement(parameters), _stillness(parameters), ratio, _device(parameters))

    def advance(self, state: WatchState, bounds: Array, reports: Array) -> Array:
        # Pages of zeros that are never written cost nothing.
        out = np.zeros(len(reports) * MOST_ROWS_A_REPORT, TRANSITION)
        raw = out.view(np.uint8).reshape(len(out), TRANSITION.itemsize)
        return out[: _advance(state, bounds, reports, self.settings, np.zeros(ranging.USUAL_DAYS), out, raw)].copy()

    def latest(self, state: WatchState, animals: Array) -> Array:
        """How each animal that has been heard stands."""
        heard = np.flatnonzero(state.devices["heard"])
        out = np.zeros(len(heard), STANDING)
        out["animal"] = animals[heard]
        _latest(state, heard, self.settings.device, out)
        return out


def _movement(parameters: AlertParameters) -> MovementSettings:
    running = float(parameters.running.speed_m_s) if parameters.running else math.inf
    if fence := parameters.fence:
        return MovementSettings(float(fence.margin_m), float(fence.far_m), float(fence.top_speed_m_s), running)
    return MovementSettings(math.inf, math.inf, TOP_SPEED_IN_RUNS * running, running)


def _stillness(parameters: AlertParameters) -> StillnessSettings:
    if not (still := parameters.immobile):
        return StillnessSettings(math.inf, math.inf, math.inf, math.inf, math.inf, math.inf, 0)
    times = still.by_day, still.at_all, still.longest_wait, still.at_home, still.at_first or still.at_all
    by_day, at_all, at_most, at_home, at_first = (time / HOUR for time in times)
    return StillnessSettings(float(still.radius_m), by_day, at_all, at_most, at_home, at_first, still.least_fixes)


def _device(parameters: AlertParameters) -> DeviceSettings:
    silent, no_fix, battery = parameters.silent, parameters.no_fix, parameters.battery
    fixless = (no_fix.shortest or (2 * silent.shortest if silent else DAY)) if no_fix else math.inf
    levels = (float(battery.percent), float(battery.volts)) if battery else (-1.0, -1.0)
    return DeviceSettings(float(silent.shortest) if silent else math.inf, float(fixless), *levels)


@lean_kernel
def _advance(
    state: WatchState, bounds: Array, reports: Array, settings: WatchSettings, work: Array, out: Array, raw: Array
) -> int:
    written = 0
    for animal in range(len(bounds) - 1):
        place = state.places[animal]
        place["written"] = written
        for report in reports[bounds[animal] : bounds[animal + 1]]:
            _check(state, animal, report, settings, work, out)
        for byte in raw[written : place["written"]].flat:
            place["digest"] = (place["digest"] ^ byte) * 1_099_511_628_211 + 1
        written, place["written"] = place["written"], 0
    return written


@lean_kernel
def _check(state: WatchState, animal: int, report: Record, settings: WatchSettings, work: Array, out: Array) -> None:
    place, own, still = state.places[animal], state.devices[animal], state.stillnesses[animal]
    place["started"] = place["started"] or report["time"]
    gap = report["time"] - (own["heard"] or report["time"])
    device.check_silence(own, place, report, settings.device, out)

    verdict = belief.judge(state.doubts[animal], place, report, settings.movement.top_speed_m_s)
    if verdict == belief.DOUBTED:
        stillness.note_doubted(still)
    elif verdict >= belief.FIRST:
        elapsed, step_m = (
            report["time"] - place["time"],
            distance_m(place["lon"], place["lat"], report["lon"], report["lat"]),
        )
        place["time"], place["lon"], place["lat"] = report["time"], report["lon"], report["lat"]
        place["fixes"] += 1
        if verdict != belief.WALKED:
            place["put_down"] = report["time"]
        if report["housed"]:
            place["housed"] = report["time"]
        movement.check_fences(state.crossings[animal], place, report, verdict, elapsed, settings.movement, out)
        movement.check_running(state.paces[animal], place, report, verdict, settings.movement, out)
        if math.isfinite(settings.stillness.radius_m):
            haunts = state.haunts[animal]
            stillness.check_stillness(still, haunts, place, report, elapsed, step_m, settings.stillness, out)
        else:
            note_all_well(place, IMMOBILE, report)
        if math.isfinite(settings.confined_ratio):
            ranging.check_range(state.rangings[animal], place, report, settings.confined_ratio, work, out)

    stillness.check_mortality(place, report, report["time"] % DAY < gap, settings.stillness, out)
    device.check_fixes(own, place, report, verdict, gap, settings.device, out)
    device.check_battery(own, place, report, settings.device, out)


@lean_kernel
def _latest(state: WatchState, heard: Array, settings: DeviceSettings, out: Array) -> None:
    for index in range(len(heard)):
        row, place, crossings = out[index], state.places[heard[index]], state.crossings[heard[index]]
        device.describe_silence(state.devices[heard[index]], place, settings, row)
        row["digest"], row["fixed"] = place["digest"], place["time"]
        for signal in range(SIGNALS):
            row["on"][signal] = place["on"][signal]
        for kind in range(len(place["cleared"])):
            row["cleared"][kind] = place["cleared"][kind]
        for slot in range(CROSSINGS):
            row["matters"][slot], row["out_m"][slot] = crossings[slot]["matter"], crossings[slot]["out_m"]
            row["over"][slot] = crossings[slot]["on"]
