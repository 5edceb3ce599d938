"""The layouts that can be read. A new one is a new row, and the first that fits a header is taken."""

from ethostream.services.base.choices import DateOrder
from ethostream.services.inputs.files.layouts import Flag, Layout
from ethostream.streams.core.records import ACTIVITY, DIVES, FIXES, HAULOUTS, LABELS


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _with_endings(names: str, *endings: str) -> str:
    return "|".join(f"{name}_{ending}" for ending in endings for name in names.split("|"))


YES, NO = "^(true|t|yes|y|1)$", "^(false|f|no|n|0)$"
ANIMAL = (
    "animal|animal_id|animal_name|individual|individual_id|individual_name|individual_local_identifier|subject"
    "|subject_name|cow|cow_id|bird|bird_id|seal|seal_id|ear_tag|deploy_id|track_id"
)
DEVICE = "device|device_id|device_name|collar|collar_id|collar_serial_number|tag|tag_id|ptt|platform_id|imei|dev_eui"
VAGUE_ANIMAL = "id|name|track_name|gpx_track"
"""Columns that name the animal in some tables, and the row or the outing in others."""
_WHO = f"{ANIMAL}|{DEVICE}|{VAGUE_ANIMAL}"
_MOMENT = "timestamp|date_time|fix_time|gps_time|gps_fix_time|acquisition_time|recorded_at"
_UTC_PAIR = "utc_date+utc_time|date_utc+time_utc|gmt_date+gmt_time|date_gmt+time_gmt"
_UTC_MOMENT = "utc_date_time|utc_timestamp|utc_time|gmt_time|" + _with_endings(f"{_MOMENT}|time|date", "utc", "gmt")
UTC_TIME = f"{_UTC_PAIR}|{_UTC_MOMENT}|utc|gmt"
_TIME = "|".join(
    [
        _UTC_PAIR,
        "date+time_utc|date+utc_time|date+time_gmt|date+gmt_time",
        _UTC_MOMENT,
        "fix_date+fix_time|gps_date+gps_time|date+fix_time|date+gps_time",
        _MOMENT,
        "date+time|day+time|fecha+hora|datum+uhrzeit|datum+zeit|date+heure|time|date|utc|gmt|fecha|datum",
        "local_date+local_time|date+local_time|local_date_time|local_timestamp|local_time",
        _with_endings(f"{_MOMENT}|time", "local"),
    ]
)
_DEGREES = ("", "deg", "degrees", "dd", "wgs84")
_PLACE = {
    "lon": _with_endings("lon|longitude|long|lng|longitud|gps_longitude|location_lon|location_long", *_DEGREES),
    "lat": _with_endings("lat|latitude|latitud|gps_latitude|location_lat", *_DEGREES),
}
_ELLIPSE = {
    "semi_major_m": "semi_major_m|semi_major_axis|error_semi_major_axis|semi_major|smaj",
    "semi_minor_m": "semi_minor_m|semi_minor_axis|error_semi_minor_axis|semi_minor|smin",
    "orientation_deg": "orientation_deg|ellipse_orientation|error_ellipse_orientation|eor",
}
_GPS = {
    "accuracy_m": "accuracy_m|accuracy|horizontal_accuracy|horizontal_error|gps_horizontal_error",
    "hdop": "hdop|gps_hdop|gps_horizontal_dilution|dop|pdop",
    "satellites": "satellites|sats|sats_used|num_sats|n_sats|satellite_count|gps_satellite_count",
    "battery_v": "battery_v|main_v",
    "battery_pct": "battery_pct|battery_percent",
}
_ZONE = {"time_zone": "time_zone|tz|utc_offset|gmt_offset|tz_offset|time_zone_offset"}
_HEMISPHERE = ("hemisphere", "hem", "dir", "direction")
_DETAILS = {
    "device": DEVICE,
    "argos_class": "argos_class|argos_lc|lc|location_class|loc_class",
    "lon_side": "e_w|w_e|east_west|" + _with_endings("lon|long|longitude", *_HEMISPHERE),
    "lat_side": "n_s|north_south|" + _with_endings("lat|latitude", *_HEMISPHERE),
    **_GPS,
    **_ELLIPSE,
    **_ZONE,
    **_same("location_id", "revision"),
}
_FAILURES = (
    Flag("fix_failed|failed", YES),
    Flag("valid|success|fix_valid", NO),
    Flag("fix_status|fix_type|gps_fix_attempt|fix", "^no[ _-]?(fix|sat)|^none$|fail|invalid|unresolved"),
    Flag("status", "^no[ _-]?fix|^fix[ _-]?failed"),
)
_BY_LIGHT = "it is an estimate from light levels, not a fix"
# The numbers are Movebank's for solar-geolocator, and for its raw and twilight forms.
_GEOLOCATOR = Flag("sensor_type|sensor_type_id", "geolocator|^(3886361|9301403|914097241)$", _BY_LIGHT)
_SPAN = {
    "animal": f"{ANIMAL}|id",
    "time": "start_date+start_time|" + _with_endings("start|start_time|start_date", "", "utc"),
    "end": "end_date+end_time|" + _with_endings("end|end_time|end_date", "", "utc"),
}
_BEHAVIOUR = {"behaviour": "behaviour|behavior"}
_SMRU_SPAN = {"animal": "ref", "time": "s_date", "end": "e_date"}
_SMRU_FIX = {"animal": "ref", "time": "d_date"} | _PLACE
_PTT = {"device": "ptt"}
_OF_RECORDS = r"^(time|timestamp|date|datetime|lon|lng|long|lat|(long|lat)itud.*|behaviou?r|.*fraction)$"

PERCENT_DRY = Layout(
    "Wildlife Computers Histos",
    HAULOUTS,
    {"animal": "deploy_id|ptt", "time": "date", "histogram": "hist_type"},
    _PTT | {f"bin{number}": f"bin{number}" for number in range(1, 73)},
    fallbacks={"animal": "ptt"},
    always_utc=True,
)

_MAKERS = (
    Layout(
        "Movebank",
        FIXES,
        {"time": "timestamp", "lon": "location_long", "lat": "location_lat"},
        {
            "animal": "individual_local_identifier|individual_id|tag_local_identifier|tag_id",
            "device": "tag_local_identifier",
            "sensor": "sensor_type|sensor_type_id",
            "accuracy_m": "location_error_numerical|eobs_horizontal_accuracy_estimate",
            "hdop": "gps_hdop|gps_dop",
            "satellites": "gps_satellite_count",
            "argos_class": "argos_lc",
            "semi_major_m": "argos_semi_major",
            "semi_minor_m": "argos_semi_minor",
            "orientation_deg": "argos_orientation",
            "battery_v": "tag_voltage",
        },
        marks="individual_local_identifier|tag_local_identifier|individual_id|tag_id|event_id|visible",
        attributes={"species": "individual_taxon_canonical_name"},
        factors={"battery_v": 0.001},
        exclusions=(
            Flag("visible", NO, "Movebank marks it as an outlier (visible is false)"),
            Flag("individual_local_identifier", "^$", "Movebank gives it to no animal"),
            _GEOLOCATOR,
        ),
        always_utc=True,
    ),
    Layout(
        "Movebank reference data",
        None,
        {"animal": "animal_id|individual_local_identifier", "device": "tag_local_identifier|tag_id"},
        {"time": "deploy_on_date|deploy_on_timestamp", "end": "deploy_off_date|deploy_off_timestamp"},
        marks="deploy_on_date|deploy_on_timestamp|animal_taxon|deployment_id",
        unless=_OF_RECORDS,
        attributes={
            "species": "animal_taxon|individual_taxon_canonical_name|taxon_canonical_name",
            "sex": "animal_sex|sex",
            "site": "study_site",
            "life_stage": "animal_life_stage",
            "mass_g": "animal_mass",
            "nickname": "animal_nickname",
            "ring": "animal_ring_id",
        },
        always_utc=True,
        end_is_included=True,
    ),
    PERCENT_DRY,
    Layout(
        "Wildlife Computers Locations",
        FIXES,
        {"animal": "deploy_id|ptt", "time": "date", "sensor": "type", "argos_class": "quality"} | _PLACE,
        _PTT | _ELLIPSE,
        fallbacks={"animal": "ptt"},
        exclusions=(Flag("type", "^gpe", _BY_LIGHT),),
        always_utc=True,
    ),
    Layout(
        "Wildlife Computers FastGPS",
        FIXES,
        {"time": "day+time"} | _PLACE,
        {"animal": "name|deploy_id", "satellites": "satellites"},
        marks="loc_number|init_lat|bad_sats",
        ragged=True,
        always_utc=True,
    ),
    Layout("SMRU diag", FIXES, _SMRU_FIX | {"argos_class": "lq"}, _PTT | _ELLIPSE, always_utc=True),
    Layout("SMRU GPS", FIXES, _SMRU_FIX, _PTT, marks="nsats_detected|nsats_transmitted|residual", always_utc=True),
    Layout(
        "SMRU summary",
        DIVES,
        _SMRU_SPAN | {"dive_fraction": "dive_tm"},
        _PTT,
        factors={"dive_fraction": 0.01},
        always_utc=True,
    ),
    Layout(
        "SMRU haulout",
        HAULOUTS,
        _SMRU_SPAN | {"first_number": "haulout_number"},
        _PTT | {"last_number": "end_number"},
        always_utc=True,
    ),
    Layout(
        "Argos CLS web service",
        FIXES,
        {"animal": "platform_id", "time": "location_date", "argos_class": "location_class"} | _PLACE,
        _ELLIPSE | {"device": "platform_id", "orientation_deg": "orientation"},
        fallbacks={"time": "best_msg_date"},
        always_utc=True,
    ),
    Layout(
        "Argos CLS ArgosWeb",
        FIXES,
        {"time": "loc_date", "argos_class": "loc_quality"} | _PLACE,
        _ELLIPSE | {"animal": "deploy_id|platform_id_no|platform_id", "device": "platform_id_no|platform_id"},
        fallbacks={"time": "msg_date", "animal": "platform_id_no|platform_id"},
        always_utc=True,
    ),
    Layout(
        "Argos CLS Doppler",
        FIXES,
        {
            "time": "doppler_date_utc|doppler_date",
            "lon": "doppler_longitude",
            "lat": "doppler_latitude",
            "argos_class": "doppler_class",
        },
        {
            "animal": "device_id|device_ref",
            "device": "device_id|device_ref",
            "location_id": "doppler_position_id",
            "revision": "doppler_revision",
        },
        fallbacks={"time": "message_date_utc"},
        always_utc=True,
        beside=Layout(
            "Argos CLS GPS",
            FIXES,
            {"time": "gps_date_of_position_utc", "lon": "gps_longitude", "lat": "gps_latitude"},
            {"animal": "device_id|device_ref", "device": "device_id|device_ref"},
            always_utc=True,
        ),
    ),
    Layout(
        "Lotek web service",
        FIXES,
        {"animal": "device_name|dev_name|device_id", "time": "date_time_gmt|rec_date_time"} | _PLACE,
        _GPS | {"device": "device_id"},
        fallbacks={"animal": "device_id"},
        failures=_FAILURES,
        always_utc=True,
    ),
    Layout(
        "Lotek collar",
        FIXES,
        {"time": "gmt_time"} | _PLACE,
        _GPS | {"animal": f"{ANIMAL}|{DEVICE}"},
        marks="duration",
        unless="date$",
        failures=_FAILURES,
        always_utc=True,
    ),
    Layout(
        "Vectronic",
        FIXES,
        {"device": "collar_id", "time": "utc_date+utc_time|acq_time_utc"} | _PLACE,
        _GPS | {"animal": f"{ANIMAL}|collar_id"},
        fallbacks={"animal": "collar_id"},
        failures=_FAILURES,
        always_utc=True,
    ),
    Layout(
        "Telonics",
        FIXES,
        {"time": "gps_fix_time|acquisition_time", "lon": "gps_longitude", "lat": "gps_latitude"},
        _GPS | {"animal": f"{ANIMAL}|ctn|{DEVICE}"},
        marks="gps_fix_attempt",
        fallbacks={"time": "acquisition_time"},
        exclusions=(Flag("predeployment_data", YES, "Telonics marks it as predeployment data"),),
        failures=_FAILURES,
        always_utc=True,
    ),
    Layout(
        "Digitanimal", FIXES, {"animal": f"{ANIMAL}|id_collar", "device": "id_collar", "time": _TIME} | _PLACE, _ZONE
    ),
    Layout("Domodis", FIXES, {"animal": "dispositivo", "time": _TIME} | _PLACE, _ZONE, date_order=DateOrder.DMY),
    Layout(
        "i-gotU",
        FIXES,
        {"time": "date+time"} | _PLACE,
        _ZONE | {"animal": f"{ANIMAL}|{DEVICE}", "accuracy_m": "ehpe"},
        marks="msvs_qcn|satelite_id|essential",
        factors={"accuracy_m": 0.01},
    ),
    Layout(
        "GPX",
        FIXES,
        {"animal": "gpx_track"} | _same("time", "lon", "lat"),
        _GPS,
        failures=_FAILURES,
        animal_is_a_guess=True,
        always_utc=True,
    ),
)

_OURS = (
    Layout(
        "Ethostream fixes",
        FIXES,
        _same("animal", "lon", "lat") | {"time": "date+time|time"},
        _DETAILS,
        failures=_FAILURES,
    ),
    Layout("Ethostream dive summaries", DIVES, _SPAN | _same("dive_fraction"), _ZONE),
    Layout("Ethostream activity", ACTIVITY, _SPAN | _same("inactive_fraction"), _ZONE),
)

COMMON_FIXES = Layout(
    "fixes with common column names",
    FIXES,
    {"time": _TIME} | _PLACE,
    _DETAILS | {"animal": _WHO},
    # Wildlife Computers' tables of depth, temperature and status repeat the nearest position in each row.
    unless="^instr$",
    exclusions=(_GEOLOCATOR,),
    animal_is_a_guess=True,
    failures=_FAILURES,
)
DEPLOYMENTS = Layout(
    "Ethostream deployments",
    None,
    {"animal": "animal|animal_id", "device": DEVICE},
    _ZONE | {"time": _SPAN["time"], "end": _SPAN["end"]},
    unless=f"{_OF_RECORDS}|^(from|to|since|until)$|deploy|haul",
    other_columns_are_attributes=True,
)
PLAIN_HAULOUTS = Layout(
    "Ethostream haulouts", HAULOUTS, _SPAN, _ZONE, unless="div(?!idual)|frac|activ|behav|label|state|^instr$"
)
ATTRIBUTES = Layout(
    "Ethostream attributes",
    None,
    {"animal": "animal|animal_id"},
    unless=f"{_OF_RECORDS}|^(start|end)(time|date)?$",
    other_columns_are_attributes=True,
)

LAYOUTS = (
    *_OURS,
    *_MAKERS,
    Layout(
        "aniMotum",
        FIXES,
        {"animal": "id", "time": "date+time|date|time", "argos_class": "lc"} | _PLACE,
        _ELLIPSE | _ZONE,
    ),
    COMMON_FIXES,
    Layout("Ethostream labels", LABELS, _SPAN | _BEHAVIOUR, _ZONE),
    Layout("Ethostream labels", LABELS, {"time": _TIME} | _BEHAVIOUR, _ZONE | {"animal": _WHO}, unless="^end"),
    DEPLOYMENTS,
    PLAIN_HAULOUTS,
    ATTRIBUTES,
)

FIELDS = {field for layout in LAYOUTS if layout is not PERCENT_DRY for field in (*layout.required, *layout.optional)}
NAMES_IN_TITLES = f"{ANIMAL}|product_id|ctn|{DEVICE}|serial_number"
"""What a line above the header may call the animal or its device, as in `Product ID: 100892`."""
