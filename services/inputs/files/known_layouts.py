"""All the layouts that can be read: ours, the makers', and those of plain tables. The first that fits is taken."""

from dataclasses import replace

from ethostream.services.inputs.files import common_columns as common
from ethostream.services.inputs.files.common_columns import (
    DETAILS,
    DEVICE,
    FAILURES,
    OF_RECORDS,
    SPAN,
    SPECIES,
    TIME,
    WHO,
    ZONE,
    layout_of_fixes,
    same,
)
from ethostream.services.inputs.files.layouts import Layout
from ethostream.services.inputs.files.makers import MAKERS, PERCENT_DRY
from ethostream.services.inputs.files.motion_layouts import MOTION_LAYOUTS
from ethostream.services.inputs.files.time_columns import IN_PARTS
from ethostream.streams.core.records import ACTIVITY, DIVES, HAULOUTS, LABELS

_BEHAVIOUR = {"behaviour": "behaviour|behavior"}
_ARGOS = common.argos_beside_gps("Argos fixes", TIME, {"animal": WHO, "device": DEVICE} | ZONE, animal_is_a_guess=True)

_OURS = (
    layout_of_fixes(
        "Ethostream fixes",
        same("animal", "lon", "lat") | {"time": "date+time|time"},
        DETAILS,
        failures=FAILURES,
        beside=_ARGOS,
    ),
    Layout("Ethostream dive summaries", DIVES, SPAN | same("dive_fraction"), ZONE),
    Layout("Ethostream activity", ACTIVITY, SPAN | same("inactive_fraction"), ZONE),
)

COMMON_FIXES = layout_of_fixes(
    "fixes with common column names",
    {"time": f"{TIME}|{IN_PARTS}"} | common.ANY_PLACE,
    DETAILS | {"animal": WHO, "utm_zone": common.UTM_ZONE},
    # Wildlife Computers' tables of depth, temperature and status repeat the nearest position in each row.
    unless="^instr$",
    exclusions=(common.GEOLOCATOR,),
    animal_is_a_guess=True,
    failures=FAILURES,
    beside=_ARGOS,
)
BARE_FIXES = replace(COMMON_FIXES, required={"time": f"{TIME}|{IN_PARTS}|t"} | common.BARE_AXES)
"""Fixes in `x` and `y`, which count as such only with a coordinate system."""
DEPLOYMENTS = Layout(
    "Ethostream deployments",
    None,
    {"animal": "animal|animal_id", "device": DEVICE},
    ZONE | {"time": SPAN["time"], "end": SPAN["end"]},
    unless=f"{OF_RECORDS}|^(from|to|since|until)$|deploy|haul",
    attributes=SPECIES,
    other_columns_are_attributes=True,
)
PLAIN_HAULOUTS = Layout(
    "Ethostream haulouts", HAULOUTS, SPAN, ZONE, unless="div(?!idual)|frac|activ|behav|label|state|^instr$"
)
ATTRIBUTES = Layout(
    "Ethostream attributes",
    None,
    {"animal": "animal|animal_id"},
    unless=f"{OF_RECORDS}|^(start|end)(time|date)?$",
    attributes=SPECIES,
    other_columns_are_attributes=True,
)

LAYOUTS = (
    *_OURS,
    *MAKERS,
    layout_of_fixes(
        "aniMotum",
        {"animal": "id", "time": "date+time|date|time", "argos_class": "lc"} | common.PLACE,
        common.ELLIPSE | common.DEVIATIONS | ZONE,
    ),
    COMMON_FIXES,
    BARE_FIXES,
    _ARGOS,
    Layout("Ethostream labels", LABELS, SPAN | _BEHAVIOUR, ZONE),
    Layout("Ethostream labels", LABELS, {"time": TIME} | _BEHAVIOUR, ZONE | {"animal": WHO}, unless="^end"),
    *MOTION_LAYOUTS,
    DEPLOYMENTS,
    PLAIN_HAULOUTS,
    ATTRIBUTES,
)

FIELDS = {field for layout in LAYOUTS if layout is not PERCENT_DRY for field in (*layout.required, *layout.optional)}
