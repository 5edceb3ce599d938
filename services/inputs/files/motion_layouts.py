"""The layouts of a motion sensor's tables: samples, bursts of samples in one cell, and activity counts."""

from collections.abc import Mapping
from typing import Any

from ethostream.services.inputs.files.common_columns import (
    ANIMAL,
    DEVICE,
    HIDDEN,
    NO,
    SPAN,
    TIME,
    WHO,
    ZONE,
    with_endings,
)
from ethostream.services.inputs.files.layouts import Flag, Layout
from ethostream.services.inputs.files.makers import IN_MOVEBANK, MOVEBANK_MARKS, NOBODYS, PREDEPLOYMENT
from ethostream.streams.core.records import MOTION

_SENSORS = "acc|accel|acceleration|accelerometer|a"


def _axes(names: str) -> dict[str, str]:
    """Each axis's columns, from names that have `#` in the place of its letter."""
    return {f"{axis}_g": names.replace("#", axis) for axis in "xyz"}


def _summed(names: str, axes: str = "xyz") -> str:
    """The columns of a count that is given for three axes or for two, from names that have `#` for the axis."""
    return "|".join(
        "+".join(name.replace("#", axis) for axis in axes[:count]) for name in names.split("|") for count in (3, 2)
    )


_SAMPLES = _axes(
    "#_g|#_mg|" + with_endings(with_endings(_SENSORS, "#"), "", "g", "mg", "m_s2") + "|#_acc|#_accel|#_acceleration"
)
_COUNT = f"activity_count|activity_counts|activity_index|{_summed('activity_#|act_#|#_act|#_activity')}|odba|vedba"
_ANYONE = {"animal": WHO, "device": DEVICE} | ZONE


def _plain(name: str, required: Mapping[str, str]) -> Layout:
    return Layout(name, MOTION, {"time": TIME, **required}, _ANYONE | {"period_s": "period_s"}, animal_is_a_guess=True)


def _makers(name: str, required: Mapping[str, str], optional: Mapping[str, str], **more: Any) -> Layout:
    return Layout(name, MOTION, required, optional, is_a_makers=True, always_utc=True, **more)


def _movebanks(name: str, required: Mapping[str, str], optional: Mapping[str, str] = {}, **more: Any) -> Layout:
    return _makers(
        f"Movebank {name}",
        {"time": "timestamp", **required},
        {**IN_MOVEBANK, **optional},
        marks=MOVEBANK_MARKS,
        exclusions=(Flag("visible", NO, HIDDEN), NOBODYS),
        **more,
    )


_MAKERS = (
    _makers(
        "Ornitela sensors",
        {"device": "device_id", "time": "utc_timestamp|utc_date+utc_time|utc_date_time"} | _axes("acc_#"),
        {"animal": f"{ANIMAL}|device_id", "milliseconds": "milliseconds"},
        marks="datatype",
        fallbacks={"animal": "device_id"},
        # The row of a fix has one sample too, which is of no use alone.
        other_rows=(Flag("datatype", "", overruled=Flag("datatype", "^sen")), Flag("acc_x", "^$")),
    ),
    _movebanks(
        "acceleration in bursts",
        {
            "burst": "eobs_accelerations_raw|accelerations|accelerations_raw",
            "rate_hz": "eobs_acceleration_sampling_frequency_per_axis|acceleration_sampling_frequency_per_axis",
        },
        {"axes": "eobs_acceleration_axes|acceleration_axes"},
    ),
    _movebanks("acceleration", _axes("acceleration_#|acceleration_raw_#")),
    # Studies give Lotek's and Vectronic's counts as raw acceleration too.
    _movebanks("activity", {"activity_count": f"{_COUNT}|{_summed('acceleration_raw_#')}"}),
    _makers(
        "Vectronic activity",
        {"device": "collar_id", "time": "utc_date+utc_time|acq_time_utc", "activity_count": f"{_COUNT}|activity"},
        {"animal": f"{ANIMAL}|collar_id", "period_s": "dt|dt_s"},
        fallbacks={"animal": "collar_id"},
    ),
    _makers(
        "Vectronic activity",
        {"device": "id_collar", "time": "acquisition_time", "activity_count": _summed("activity_#", "123")},
        {"animal": f"{ANIMAL}|id_collar", "period_s": "activity_mode_dt"},
    ),
    _makers(
        "Lotek activity",
        {"time": "gmt_time|date_time_gmt", "activity_count": f"{_COUNT}|activity|{_summed('#')}"},
        {"animal": f"{ANIMAL}|device_name|{DEVICE}", "device": "device_id"},
    ),
    _makers(
        "Telonics activity",
        {"time": "acquisition_time", "activity_count": "activity_count"},
        {"animal": f"{ANIMAL}|ctn|{DEVICE}"},
        marks="acquisition_start_time",
        exclusions=PREDEPLOYMENT,
    ),
)
BESIDE_FIXES = (
    *_MAKERS,
    _plain("acceleration", _SAMPLES),
    _plain("activity counts", {"activity_count": _COUNT}),
    _plain("activity totals", {"activity_total": "activity_total"}),
)
"""The layouts whose columns are looked for in a table of fixes too."""
MOTION_LAYOUTS = (
    *BESIDE_FIXES,
    _plain("activity counts", {"activity_count": "activity"}),
    _plain("activity counts", SPAN | {"activity_count": _COUNT}),
)
