"""Cuts what a motion sensor reports into windows, and describes each.

Samples make a run while they follow without a pause, and a run is cut every ten seconds from its start. The last
window of a burst stands for the time until the next, if bursts keep a schedule. A count is a window by itself. Zeroed
state stands for an animal whose sensor has not yet reported.
"""

import math

import numpy as np

from ethostream.models.behaviour.motion_features import OF_SAMPLES, describe_samples
from ethostream.models.behaviour.sensor_scale import SCALE, borders_of_counts, borders_of_samples, note_level
from ethostream.models.compiled import Array, Record, kernel
from ethostream.models.parameters import HOUR, MINUTE, SECOND

SENSORS = ("none", "samples", "counts")
# They are stored.
NO_SENSOR, SAMPLES, COUNTS = 0, 1, 2

OF_COUNTS = ("activity", "activity_before", "activity_lately")
"""The level over the border of rest: in the window, in the one before, and in the last few. Samples have the first."""
MOTION_FEATURES = (*OF_COUNTS, *OF_SAMPLES)
FIRST_OF_SAMPLES = len(OF_COUNTS)

WINDOW = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("end", "i8"),
        ("sensor", "u1"),
        ("moved", "?"),  # at all, as a living animal does at rest too
        ("measured_s", "f4"),  # from its start; a burst stands for more
        ("reading_s", "f4"),  # the time between the samples that were described, or the count's period
        ("level", "f4"),  # VeDBA in g, or the count; of a running total, its rise a minute
        ("motion", "f4", len(MOTION_FEATURES)),  # `activity` is NaN while the sensor's scale is unknown
    ]
)
REPORT = np.dtype(
    [
        ("animal", "i8"),
        ("time", "i8"),
        ("device", "i8"),
        ("activity_count", "f8"),
        ("activity_total", "f8"),
        ("period_s", "f8"),
    ]
)
"""A record of a motion sensor, without its samples."""

LENGTH, LONGEST_WINDOW = 10 * SECOND, 15 * SECOND
LONGEST_PAUSE, LEAST_SAMPLES = 3 * SECOND // 2, 5
POOLED_WITHIN = 75 * SECOND // 1000
"""Faster samples are averaged, which brings any rate to between 6.7 and 13.3 Hz."""
LONGEST_PERIOD, PUNCTUAL_SHARE = 66 * MINUTE, 0.1
"""Of bursts, and of counts that do not state theirs: an hour, give or take that share."""
LONGEST_TOTAL = 6 * HOUR
HANDED_OVER_AFTER = HOUR
"""One sensor is read at a time. Another takes over when that has been silent for so long."""
TURNED_RAD = 0.2
CAPACITY = LONGEST_WINDOW // POOLED_WITHIN + 1

SENSOR = np.dtype(
    [
        ("device", "i8"),
        ("heard", "i8"),
        ("until", "i8"),  # the end of the last window
        # The run of samples.
        ("sampled", "i8"),
        ("run_start", "i8"),
        ("last_period", "i8"),  # from the start of one run to the next
        ("last_length", "i8"),
        ("schedule", "i8"),
        ("held", "i8"),
        ("pooled", "i8"),  # the samples in the last one held
        ("times", "i8", CAPACITY),
        ("samples", "f8", (3, CAPACITY)),
        ("down", "f8", 3),
        ("sample_scale", SCALE),
        # Counts.
        ("counted", "i8"),
        ("last_gap", "i8"),
        ("total", "f8"),
        ("last_level", "f8"),
        ("recent_level", "f8"),
        ("count_scale", SCALE),
    ]
)


def advance(sensors: Array, animals: Array, reports: Array, samples: Array, finish: bool, resting_g: float) -> Array:
    """Take in sorted reports and the samples that they hold, and return the windows that become final.

    A sample has the index of its `record` among the reports, its `time`, and `milli_g` for each axis.
    """
    bounds = np.append(np.searchsorted(reports["animal"], animals), len(reports))
    # Every window but a count's has samples that no other has.
    out = np.zeros(len(reports) + (len(samples) + sensors["held"].sum()) // LEAST_SAMPLES, WINDOW)
    return out[: _advance(sensors, animals, bounds, reports, samples, finish, resting_g, out)].copy()


@kernel
def _advance(
    sensors: Array,
    animals: Array,
    bounds: Array,
    reports: Array,
    samples: Array,
    finish: bool,
    resting_g: float,
    out: Array,
) -> int:
    written = taken = 0
    for animal in range(len(animals)):
        sensor, first_written, stop = sensors[animal], written, bounds[animal + 1]
        for report in reports[bounds[animal] : stop]:
            while taken < len(samples) and samples[taken]["record"] < stop:
                sample, holder = samples[taken], reports[samples[taken]["record"]]
                if holder["time"] > report["time"]:
                    break
                if _is_read(sensor, holder):
                    written = _take_sample(sensor, sample, resting_g, out, written)
                taken += 1
            is_count = not (math.isnan(report["activity_count"]) and math.isnan(report["activity_total"]))
            if is_count and report["time"] - sensor["sampled"] > HANDED_OVER_AFTER and _is_read(sensor, report):
                written = _take_count(sensor, report, out, _end_run(sensor, 0, resting_g, out, written))
        if finish:
            written = _end_run(sensor, 0, resting_g, out, written)
        for row in out[first_written:written]:
            row["animal"] = animals[animal]
    return written


@kernel
def _is_read(sensor: Record, report: Record) -> bool:
    """Say whether a report is of the device that is being read. Another's scale is learned afresh."""
    if report["device"] and sensor["device"] and report["device"] != sensor["device"]:
        if report["time"] - sensor["heard"] <= HANDED_OVER_AFTER:
            return False
        for scale in (sensor["sample_scale"], sensor["count_scale"]):
            scale["hours"][:] = 0.0
            scale["watched_h"] = scale["windows"] = scale["moved"] = 0
        sensor["counted"] = 0
    sensor["device"], sensor["heard"] = report["device"] or sensor["device"], report["time"]
    return True


@kernel
def _take_sample(sensor: Record, sample: Record, resting_g: float, out: Array, written: int) -> int:
    time, times, values = sample["time"], sensor["times"], sensor["samples"]
    if time < sensor["until"]:
        return written
    if not sensor["held"] or time - sensor["sampled"] > LONGEST_PAUSE:
        written = _end_run(sensor, time, resting_g, out, written)
        sensor["run_start"] = time
    sensor["sampled"] = time
    if not sensor["held"] or time - times[sensor["held"] - 1] >= POOLED_WITHIN:
        if sensor["held"] and time - times[0] >= LONGEST_WINDOW:
            _cut(sensor, resting_g, out[written])
            written += 1
        times[sensor["held"]], sensor["pooled"] = time, 0
        sensor["held"] += 1
    sensor["pooled"] += 1
    for axis in range(3):
        mean = values[axis, sensor["held"] - 1] if sensor["pooled"] > 1 else 0.0
        values[axis, sensor["held"] - 1] = mean + (sample["milli_g"][axis] / 1000 - mean) / sensor["pooled"]
    return written


@kernel
def _cut(sensor: Record, resting_g: float, row: Record) -> None:
    """Make a window of the first ten seconds that are held."""
    times, values = sensor["times"], sensor["samples"]
    count = np.searchsorted(times[: sensor["held"]], times[0] + LENGTH - POOLED_WITHIN // 2)
    _write_samples(sensor, count, times[count], times[count], resting_g, row)
    sensor["held"] -= count
    for at in range(sensor["held"]):
        times[at] = times[at + count]
        for axis in range(3):
            values[axis, at] = values[axis, at + count]


@kernel
def _end_run(sensor: Record, resumes: int, resting_g: float, out: Array, written: int) -> int:
    """Make a window of all that is held. The next run starts at `resumes`, which is 0 if that is not known."""
    count, times = sensor["held"], sensor["times"]
    sensor["held"] = 0
    if count < LEAST_SAMPLES:
        return written
    step_ms = round((times[count - 1] - times[0]) / (count - 1) / 1000)
    measured = end = times[count - 1] + 1000 * step_ms
    if resumes:
        end = min(max(end, sensor["run_start"] + _scheduled(sensor, resumes)), resumes)
    _write_samples(sensor, count, min(measured, end), end, resting_g, out[written])
    return written + 1


@kernel
def _scheduled(sensor: Record, resumes: int) -> int:
    """The time for which a run stands: 0 unless it is one of a row of bursts of one length and period."""
    period, length = resumes - sensor["run_start"], sensor["sampled"] - sensor["run_start"]
    if abs(length - sensor["last_length"]) > PUNCTUAL_SHARE * length:
        sensor["schedule"] = 0
    elif period <= LONGEST_PERIOD and abs(period - sensor["last_period"]) <= PUNCTUAL_SHARE * period:
        sensor["schedule"] = period
    sensor["last_period"], sensor["last_length"], schedule = period, length, sensor["schedule"]
    return int(period if period <= schedule * (1 + PUNCTUAL_SHARE) else schedule)


@kernel
def _write_samples(sensor: Record, count: int, measured: int, end: int, resting_g: float, row: Record) -> None:
    times, down, last_down = sensor["times"][:count], sensor["down"], sensor["down"].copy()
    row["time"], row["end"], row["sensor"] = times[0], end, SAMPLES
    row["measured_s"], row["reading_s"] = (measured - times[0]) / SECOND, (times[-1] - times[0]) / (count - 1) / SECOND
    describe_samples(times, sensor["samples"][:, :count].copy(), row["motion"][FIRST_OF_SAMPLES:], down)
    level = float(row["motion"][FIRST_OF_SAMPLES])
    still, resting = borders_of_samples(sensor["sample_scale"], resting_g)
    # Between two bursts, all that may show of a movement is that the collar hangs otherwise.
    turned = last_down.any() and ((down - last_down) ** 2).sum() > TURNED_RAD**2
    row["level"], row["moved"] = level, level > still or turned
    row["motion"][0], row["motion"][1:FIRST_OF_SAMPLES] = level / resting, math.nan
    note_level(sensor["sample_scale"], level, end, end - times[0], row["moved"])
    sensor["until"] = end


@kernel
def _take_count(sensor: Record, report: Record, out: Array, written: int) -> int:
    time = report["time"]
    if time == sensor["counted"]:
        return written
    level, period = _level_and_period(sensor, report, time - sensor["counted"])
    sensor["last_gap"], sensor["counted"], sensor["total"] = time - sensor["counted"], time, report["activity_total"]
    # Clocks jitter, and a sliver of time between two counts is no gap.
    start = sensor["until"] if time - sensor["until"] <= period * (1 + PUNCTUAL_SHARE) else time - period
    if not level >= 0 or start >= time:
        return written

    row, follows = out[written], start == sensor["until"]
    still, resting = borders_of_counts(sensor["count_scale"])
    row["time"], row["end"], row["sensor"], row["level"], row["moved"] = start, time, COUNTS, level, not level <= still
    row["measured_s"], row["reading_s"] = (time - start) / SECOND, period / SECOND
    recent = (3 * sensor["recent_level"] + level) / 4 if follows else level
    row["motion"][:] = math.nan
    row["motion"][0], row["motion"][2] = level / resting, recent / resting
    row["motion"][1] = sensor["last_level"] / resting if follows else math.nan
    note_level(sensor["count_scale"], level, time, time - start, row["moved"])
    sensor["until"], sensor["last_level"], sensor["recent_level"] = time, level, recent
    return written + 1


@kernel
def _level_and_period(sensor: Record, report: Record, gap: int) -> tuple[float, int]:
    """What a count says, and of how long a time. The level is NaN or negative where that cannot be told."""
    if math.isnan(report["activity_count"]):
        rise = report["activity_total"] - sensor["total"]
        return rise * MINUTE / gap if gap <= LONGEST_TOTAL else math.nan, gap
    if report["period_s"] > 0:
        return report["activity_count"], round(report["period_s"] * SECOND)
    # After lost reports, a count is still of the usual period.
    period = gap if gap <= 1.5 * sensor["last_gap"] else sensor["last_gap"]
    return report["activity_count"] if period <= LONGEST_PERIOD else math.nan, period
