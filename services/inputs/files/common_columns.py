"""The names that many tables give their columns, and what any table of fixes may hold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ethostream.services.inputs.files.layouts import Flag, Layout
from ethostream.streams.core.records import FIXES


def same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def with_endings(names: str, *endings: str) -> str:
    return "|".join(f"{name}_{ending}" for ending in endings for name in names.split("|"))


YES, NO = r"^(true|t|yes|y|1([.,]0+)?)$", r"^(false|f|no|n|0([.,]0+)?)$"
ANIMAL = (
    "animal|animal_id|animal_name|individual|individual_id|individual_name|individual_local_identifier|subject"
    "|subject_name|cow|cow_id|bird|bird_id|seal|seal_id|ear_tag|deploy_id|track_id|ind_ident|groupby_col"
)
DEVICE = (
    "device|device_id|device_name|collar|collar_id|collar_serial_number|tag|tag_id|ptt|platform_id|imei|dev_eui"
    "|tag_local_identifier|tag_ident|id_collar|"
    + with_endings("logger|tracker|transmitter", "id", "")
    + "|unit_id|gps_id|gps_number|ptt_id|"
    + with_endings("logger|tracker|transmitter|collar|tag|device", "no", "nr", "number", "serial", "serial_number")
)
VAGUE_ANIMAL = "id|name|track_name|gpx_track"
"""Columns that name the animal in some tables, and the row or the outing in others."""
WHO = f"{ANIMAL}|{DEVICE}|{VAGUE_ANIMAL}"
NAMES_IN_TITLES = f"{ANIMAL}|product_id|ctn|{DEVICE}|serial_number"
"""What a line above the header may call the animal or its device, as in `Product ID: 100892`."""
SPECIES = {"species": "species|taxon|individual_taxon_canonical_name|taxon_canonical_name|animal_taxon|scientific_name"}

_MOMENT = "timestamp|date_time|fix_time|gps_time|gps_fix_time|acquisition_time|recorded_at"
_UTC_PAIR = "utc_date+utc_time|date_utc+time_utc|gmt_date+gmt_time|date_gmt+time_gmt"
_UTC_MOMENT = "utc_date_time|utc_timestamp|utc_time|gmt_time|" + with_endings(f"{_MOMENT}|time|date", "utc", "gmt")
UTC_TIME = f"{_UTC_PAIR}|{_UTC_MOMENT}|utc|gmt"
TIME = "|".join(
    [
        _UTC_PAIR,
        "date+time_utc|date+utc_time|date+time_gmt|date+gmt_time",
        _UTC_MOMENT,
        "fix_date+fix_time|gps_date+gps_time|date+fix_time|date+gps_time",
        _MOMENT,
        "date+time|day+time|fecha+hora|datum+uhrzeit|datum+zeit|date+heure|time|date|utc|gmt|fecha|datum",
        "local_date+local_time|date+local_time|local_date_time|local_timestamp|local_time",
        with_endings(f"{_MOMENT}|time", "local"),
    ]
)
ZONE = {"time_zone": "time_zone|tz|utc_offset|gmt_offset|tz_offset|time_zone_offset"}
SPAN = {
    "animal": f"{ANIMAL}|id",
    "time": "start_date+start_time|" + with_endings("start|start_time|start_date", "", "utc"),
    "end": "end_date+end_time|" + with_endings("end|end_time|end_date", "", "utc"),
}


def _axis(names: str, short_names: str, others: str) -> str:
    """The columns of a coordinate in degrees, with those of its minutes and seconds where they stand apart."""
    degrees, minutes, seconds = (
        with_endings(short_names, *endings).replace("|", "/")
        for endings in (("deg", "degrees", "d"), ("min", "minutes", "m"), ("sec", "seconds", "s"))
    )
    whole = with_endings(names, "", "deg", "degrees", "dd", "wgs84")
    return f"{degrees}+{minutes}+{seconds}|{degrees}+{minutes}|{whole}|{others}"


PLACE = {
    "lon": _axis(
        "lon|longitude|long|lng|longitud|gps_longitude|location_lon|location_long",
        "lon|long|longitude",
        "location_longitude|gps_lon|longtitude|lon1",
    ),
    "lat": _axis("lat|latitude|latitud|gps_latitude|location_lat", "lat|latitude", "location_latitude|gps_lat|lat1"),
}
_POINT = "geometry|geom|the_geom|wkt|wkt_geom|wkb_geometry|geometry_wkt"
GRID = {
    "lon": with_endings("easting|utm_easting|gps_utm_easting|utm_east|utm_e|utm_x|x_utm|e_utm", "", "m"),
    "lat": with_endings("northing|utm_northing|gps_utm_northing|utm_north|utm_n|utm_y|y_utm|n_utm", "", "m"),
}
ANY_PLACE = {axis: f"{PLACE[axis]}|{_POINT}|{GRID[axis]}" for axis in PLACE}
BARE_AXES = {"lon": "x|x_m|x_coord|coord_x|point_x", "lat": "y|y_m|y_coord|coord_y|point_y"}
"""Columns that hold an acceleration as often as a place."""
UTM_ZONE = "utm_zone|gps_utm_zone|zone_utm|zone_number+zone_letter|zone"

ELLIPSE = {
    "semi_major_m": "semi_major_m|semi_major_axis|error_semi_major_axis|semi_major|smaj",
    "semi_minor_m": "semi_minor_m|semi_minor_axis|error_semi_minor_axis|semi_minor|smin",
    "orientation_deg": "orientation_deg|ellipse_orientation|error_ellipse_orientation|eor",
}
DEVIATIONS = {"x_sd_m": "x_sd_m|x_sd", "y_sd_m": "y_sd_m|y_sd", "lon_sd_deg": "lon_err", "lat_sd_deg": "lat_err"}
"""The standard errors along each axis, as aniMotum takes them for positions that are neither GPS nor Argos."""
GPS = {
    "accuracy_m": "accuracy_m|accuracy|horizontal_accuracy|horizontal_error|gps_horizontal_error|hor_accuracy",
    "hdop": "hdop|gps_hdop|gps_horizontal_dilution|dop|pdop",
    "satellites": "satellites|sats|sats_used|num_sats|n_sats|satellite_count|gps_satellite_count|sat_count"
    "|satellite_used|satellites_used",
}
_HEMISPHERE = ("hemisphere", "hem", "dir", "direction")
DETAILS = {
    "device": DEVICE,
    "argos_class": "argos_class|argos_lc|lc|location_class|loc_class",
    "lon_side": "e_w|w_e|east_west|" + with_endings("lon|long|longitude", *_HEMISPHERE),
    "lat_side": "n_s|north_south|" + with_endings("lat|latitude", *_HEMISPHERE),
    **GPS,
    **ELLIPSE,
    **DEVIATIONS,
    **ZONE,
    **same("location_id", "revision"),
}
FAILURES = (
    Flag("fix_failed|failed", YES),
    Flag("valid|success|fix_valid", NO),
    Flag("fix_status|fix_type|gps_fix_attempt|fix", "^no[ _-]?(fix|sat)|^none$|fail|invalid|unresolved"),
    Flag("status", "^no[ _-]?fix|^fix[ _-]?failed"),
)
BY_LIGHT = "it is an estimate from light levels, not a fix"
# The numbers are Movebank's for solar-geolocator, and for its raw and twilight forms.
GEOLOCATOR = Flag("sensor_type|sensor_type_id", "geolocator|^(3886361|9301403|914097241)$", BY_LIGHT)
HIDDEN = "Movebank marks it as an outlier (visible is false)"
_OUTLIERS = (
    Flag("visible", NO, HIDDEN),
    Flag(
        "manually_marked_outlier|algorithm_marked_outlier|import_marked_outlier|marked_outlier|outlier|is_outlier"
        "|junk_status",
        YES,
        "the file marks it as an outlier",
        overruled=Flag("visible|manually_marked_valid", YES),
    ),
)
_TAG_HEALTH = {
    **same("battery_v", "battery_pct"),
    "battery": "",  # in any unit; found by `column_choice`, where the user names none
    "mortality": "mortality|mort|mortality_flag|mortality_signal|mortality_status|mort_status|id_mortality_status",
}
OF_RECORDS = r"^(time|timestamp|date|datetime|lon|lng|long|lat|(long|lat)itud.*|behaviou?r|.*fraction)$"


def layout_of_fixes(name: str, required: Mapping[str, str], optional: Mapping[str, str] = {}, **more: Any) -> Layout:
    """Make a layout that also reads what people add to any table of fixes: battery, mortality, taxon and outliers."""
    # The fields with no column of their own are there for the user to choose.
    anything = dict.fromkeys(("animal", "utm_zone", *DETAILS), "") | _TAG_HEALTH | dict(optional)
    others = {field: names for field, names in anything.items() if field not in required}
    layout = Layout(name, FIXES, required, others, attributes=SPECIES, **more)
    return replace(layout, exclusions=(*_OUTLIERS, *layout.exclusions))


def argos_beside_gps(name: str, time: str, who: Mapping[str, str], **more: Any) -> Layout:
    """Make the layout of the Argos fixes that a GPS tag's table has in columns of their own."""
    place = {"lon": "argos_longitude|argos_lon", "lat": "argos_latitude|argos_lat"}
    quality = {"argos_class": f"argos_location_class|{DETAILS['argos_class']}"}
    return layout_of_fixes(name, {"time": time} | place, {**who, **quality}, by_argos=True, **more)
