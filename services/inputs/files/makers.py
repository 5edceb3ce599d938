"""The layouts of makers' exports. A new one is a new row, and the first that fits a header is taken."""

from dataclasses import replace

from ethostream.services.base.choices import DateOrder
from ethostream.services.inputs.files.common_columns import (
    ANIMAL,
    BY_LIGHT,
    DEVICE,
    ELLIPSE,
    FAILURES,
    GEOLOCATOR,
    GPS,
    OF_RECORDS,
    PLACE,
    TIME,
    YES,
    ZONE,
    argos_beside_gps,
    layout_of_fixes,
    same,
)
from ethostream.services.inputs.files.layouts import Flag, Layout
from ethostream.services.inputs.files.time_columns import IN_PARTS
from ethostream.streams.core.records import DIVES, HAULOUTS

IN_MOVEBANK = {
    "animal": "individual_local_identifier|individual_id|tag_local_identifier|tag_id",
    "device": "tag_local_identifier",
}
MOVEBANK_MARKS = "individual_local_identifier|tag_local_identifier|individual_id|tag_id|event_id|visible"
NOBODYS = Flag("individual_local_identifier", "^$", "Movebank gives it to no animal")
_SMRU_SPAN = {"animal": "ref", "time": "s_date", "end": "e_date"}
_SMRU_FIX = {"animal": "ref", "time": "d_date"} | PLACE
_PTT = {"device": "ptt"}
_ATS_COLLAR = {"animal": f"{ANIMAL}|collar_serial_number", "device": "collar_serial_number"}
_TELONICS_COLLAR = {"animal": f"{ANIMAL}|ctn|{DEVICE}"}
PREDEPLOYMENT = (Flag("predeployment_data", YES, "Telonics marks it as predeployment data"),)
_TELONICS_ARGOS = argos_beside_gps(
    "Telonics Argos",
    "acquisition_time",
    _TELONICS_COLLAR,
    marks="acquisition_start_time",
    exclusions=PREDEPLOYMENT,
    always_utc=True,
)

PERCENT_DRY = Layout(
    "Wildlife Computers Histos",
    HAULOUTS,
    {"animal": "deploy_id|ptt", "time": "date", "histogram": "hist_type"},
    _PTT | {f"bin{number}": f"bin{number}" for number in range(1, 73)},
    fallbacks={"animal": "ptt"},
    always_utc=True,
    is_a_makers=True,
)

_LAYOUTS = (
    layout_of_fixes(
        "Movebank",
        {"time": "timestamp", "lon": "location_long", "lat": "location_lat"},
        {
            **IN_MOVEBANK,
            "sensor": "sensor_type|sensor_type_id",
            "accuracy_m": "location_error_numerical|eobs_horizontal_accuracy_estimate",
            "hdop": "gps_hdop|gps_dop",
            "satellites": "gps_satellite_count",
            "argos_class": "argos_lc",
            "semi_major_m": "argos_semi_major",
            "semi_minor_m": "argos_semi_minor",
            "orientation_deg": "argos_orientation",
        },
        marks=MOVEBANK_MARKS,
        exclusions=(NOBODYS, GEOLOCATOR),
        always_utc=True,
    ),
    # A shapefile's table cuts names to ten letters, and numbers those that then clash: the taxon comes first.
    layout_of_fixes(
        "Movebank, from a shapefile",
        {"animal": "individu_1", "time": "timestamp", "lon": "location_l", "lat": "location_1"},
        {"device": "tag_local", "sensor": "sensor_typ", "argos_class": "argos_lc", "hdop": "gps_hdop"},
        always_utc=True,
    ),
    Layout(
        "Movebank reference data",
        None,
        {"animal": "animal_id|individual_local_identifier", "device": "tag_local_identifier|tag_id"},
        {"time": "deploy_on_date|deploy_on_timestamp", "end": "deploy_off_date|deploy_off_timestamp"},
        marks="deploy_on_date|deploy_on_timestamp|animal_taxon|deployment_id",
        unless=OF_RECORDS,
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
    layout_of_fixes(
        "Wildlife Computers Locations",
        {"animal": "deploy_id|ptt", "time": "date", "sensor": "type", "argos_class": "quality"} | PLACE,
        _PTT | ELLIPSE,
        fallbacks={"animal": "ptt"},
        exclusions=(Flag("type", "^gpe", BY_LIGHT),),
        always_utc=True,
    ),
    layout_of_fixes(
        "Wildlife Computers FastGPS",
        {"time": "day+time"} | PLACE,
        {"animal": "name|deploy_id", "satellites": "satellites"},
        marks="loc_number|init_lat|bad_sats",
        ragged=True,
        always_utc=True,
    ),
    layout_of_fixes("SMRU diag", _SMRU_FIX | {"argos_class": "lq"}, _PTT | ELLIPSE, always_utc=True),
    layout_of_fixes("SMRU GPS", _SMRU_FIX, _PTT, marks="nsats_detected|nsats_transmitted|residual", always_utc=True),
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
    layout_of_fixes(
        "Argos CLS web service",
        {"animal": "platform_id", "time": "location_date", "argos_class": "location_class"} | PLACE,
        ELLIPSE | {"device": "platform_id", "orientation_deg": "orientation"},
        fallbacks={"time": "best_msg_date"},
        always_utc=True,
    ),
    layout_of_fixes(
        "Argos CLS ArgosWeb",
        {"time": "loc_date", "argos_class": "loc_quality"} | PLACE,
        ELLIPSE | {"animal": "deploy_id|platform_id_no|platform_id", "device": "platform_id_no|platform_id"},
        fallbacks={"time": "msg_date", "animal": "platform_id_no|platform_id"},
        always_utc=True,
    ),
    layout_of_fixes(
        "Argos CLS Doppler",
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
        beside=layout_of_fixes(
            "Argos CLS GPS",
            {"time": "gps_date_of_position_utc", "lon": "gps_longitude", "lat": "gps_latitude"},
            {"animal": "device_id|device_ref", "device": "device_id|device_ref"},
            always_utc=True,
        ),
    ),
    layout_of_fixes(
        "Lotek web service",
        {"animal": "device_name|dev_name|device_id", "time": "date_time_gmt|rec_date_time"} | PLACE,
        GPS | {"device": "device_id"},
        fallbacks={"animal": "device_id"},
        failures=FAILURES,
        always_utc=True,
    ),
    layout_of_fixes(
        "Lotek collar",
        {"time": "gmt_time"} | PLACE,
        GPS | {"animal": f"{ANIMAL}|{DEVICE}"},
        marks="duration",
        unless="date$",
        failures=FAILURES,
        always_utc=True,
    ),
    layout_of_fixes(
        "Vectronic",
        {"device": "collar_id", "time": "utc_date+utc_time|acq_time_utc"} | PLACE,
        GPS | {"animal": f"{ANIMAL}|collar_id"},
        fallbacks={"animal": "collar_id"},
        failures=FAILURES,
        always_utc=True,
    ),
    layout_of_fixes(
        "Vectronic",
        {"device": "id_collar", "time": "acquisition_time"} | PLACE,
        GPS | {"animal": f"{ANIMAL}|id_collar"},
        marks="id_position|id_mortality_status|scts",
        always_utc=True,
    ),
    layout_of_fixes(
        "Telonics",
        {"time": "gps_fix_time|acquisition_time", "lon": "gps_longitude", "lat": "gps_latitude"},
        GPS | _TELONICS_COLLAR,
        marks="gps_fix_attempt",
        fallbacks={"time": "acquisition_time"},
        exclusions=PREDEPLOYMENT,
        failures=FAILURES,
        always_utc=True,
        beside=_TELONICS_ARGOS,
    ),
    _TELONICS_ARGOS,
    layout_of_fixes(
        "Ornitela",
        {"device": "device_id", "time": "utc_date+utc_time|utc_date_time|utc_timestamp"} | PLACE,
        GPS | {"animal": f"{ANIMAL}|device_id"},
        marks="datatype|u_bat_mv|bat_soc_pct",
        fallbacks={"animal": "device_id"},
        other_rows=(Flag("datatype", "^sen", "Rows whose datatype starts with SEN hold sensors' readings"),),
        always_utc=True,
    ),
    layout_of_fixes(
        "Druid",
        {"device": "uuid", "time": "collecting_time"} | PLACE,
        GPS | ZONE | {"animal": f"{ANIMAL}|uuid"},
        fallbacks={"animal": "uuid"},
        failures=(Flag("latitude", r"^(200|-9{5})([.,]\d+)?$"),),
    ),
    layout_of_fixes(
        "ATS",
        {"device": "collar_serial_number", "time": IN_PARTS} | PLACE,
        GPS | ZONE | _ATS_COLLAR,
        marks="julian_day",
    ),
    layout_of_fixes(
        "ATS transmissions",
        {"device": "collar_serial_number", "time": "date"} | PLACE,
        _ATS_COLLAR,
        marks="number_fixes",
        # A transmission is dated by its sending, so the position in it is not of that time.
        failures=(Flag("number_fixes", ""),),
        date_order=DateOrder.MDY,
    ),
    layout_of_fixes(
        "Ecotone",
        {"device": "logger_id", "time": f"{IN_PARTS}|date+time"} | PLACE,
        GPS | ZONE | {"animal": f"{ANIMAL}|logger_id"},
        marks="searching_time|no_gps_timeout|no_gps_diving|in_range",
        failures=(Flag("no_gps_timeout|no_gps_diving", YES),),
    ),
    layout_of_fixes(
        "EarthRanger",
        {"time": "fixtime"} | PLACE,
        {"animal": f"{ANIMAL}|collar_id|chronofile|subject_id", "device": "collar_id"},
        marks="dloadtime|recordserial",
        date_order=DateOrder.MDY,
    ),
    layout_of_fixes(
        "Digitanimal",
        {"animal": f"{ANIMAL}|id_collar", "device": "id_collar", "time": TIME} | PLACE,
        ZONE,
        failures=(Flag("lng", "^0([.,]0+)?$"),),
    ),
    layout_of_fixes("Domodis", {"animal": "dispositivo", "time": TIME} | PLACE, ZONE, date_order=DateOrder.DMY),
    layout_of_fixes(
        "i-gotU",
        {"time": "date+time"} | PLACE,
        ZONE | {"animal": f"{ANIMAL}|{DEVICE}", "accuracy_m": "ehpe"},
        marks="msvs_qcn|satelite_id|essential",
        factors={"accuracy_m": 0.01},
    ),
    layout_of_fixes("NMEA", {"time": "nmea_time"} | same("lon", "lat"), GPS, failures=FAILURES, always_utc=True),
    layout_of_fixes(
        "GPX",
        {"animal": "gpx_track"} | same("time", "lon", "lat"),
        GPS,
        failures=FAILURES,
        animal_is_a_guess=True,
        always_utc=True,
    ),
)
MAKERS = tuple(each if each is PERCENT_DRY else replace(each, is_a_makers=True) for each in _LAYOUTS)
