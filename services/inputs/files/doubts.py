"""What shows that a table may have been misread: the refusals, and the notes on what was assumed."""

from collections.abc import Iterator

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files.column_choice import has_vague_animal
from ethostream.services.inputs.files.common_columns import NAMES_IN_TITLES
from ethostream.services.inputs.files.conversion import ARGOS_SENSOR, GPS_SENSOR
from ethostream.services.inputs.files.known_layouts import ATTRIBUTES, DEPLOYMENTS, PLAIN_HAULOUTS
from ethostream.services.inputs.files.layouts import locate
from ethostream.services.inputs.files.numbers import is_missing
from ethostream.services.inputs.files.options import ReadOptions, offset_minutes
from ethostream.services.inputs.files.sheets import UnknownKindError
from ethostream.services.inputs.files.tables import Table
from ethostream.services.inputs.files.times import TimeReader, zone_named
from ethostream.streams.core.records import DAY, FIXES

ENOUGH_TO_TELL = 10
LONG_HAULOUT = 2 * DAY
_DATE_ALONE = r"^\d+[-/. ]\w+[-/. ]\d+$"


def doubts_of(table: Table, rows: pl.DataFrame, times: TimeReader, options: ReadOptions) -> Iterator[str]:
    """Yield the notes that a block's good rows call for."""
    yield from _assumptions(table, rows, times, options)
    yield from _doubts_of_zone(table, rows, options)
    yield from _doubts_of_kind(table, rows)


def refuse_misreading(table: Table, rows: pl.DataFrame, good: pl.DataFrame, options: ReadOptions) -> None:
    source = table.source
    faulty = rows.filter(pl.col("_excluded").is_null())
    if not len(good) and len(faulty) > len(rows) / 2 and not table.sensor:
        line, reason = faulty.select("_line", "_problem").row(0)
        advice = "; see --time-format and --column" if "is not a time" in reason else ""
        raise InputError(f"{source} has no usable row; line {line}: {reason}{advice}")
    if table.layout is ATTRIBUTES and good["animal"].n_unique() < len(good.drop("_line").unique()):
        raise UnknownKindError(
            f"{source} is not a table in a known layout: it has several rows for one animal, but no column time; "
            "say which is which, as in --column time=NAME"
        )
    if table.layout is DEPLOYMENTS:
        _refuse_haulouts_as_deployments(table, good, options)
    if table.layout.stream is not FIXES or len(good) < ENOUGH_TO_TELL:
        return
    if has_vague_animal(table, options) and good["animal"].n_unique() == len(good):
        raise InputError(
            f"{source} has another {table.label('animal')} in every row, so that is no animal; "
            "name the animal with --animal, or its column with --column animal=NAME"
        )
    places = good.select("animal", "_time", "_lon", "_lat").unique()
    crowded = len(places) >= 2 * places.n_unique(["animal", "_time"])
    if crowded and (_has_dates_alone(good) or (good["_time"] % DAY == 0).all()):
        raise InputError(
            f"{source} has several fixes a day, but {table.label('time')} has no time of day; "
            "name both columns, as in --column time=DATE+CLOCK"
        )
    if crowded and table.animal is not None and not options.animal:
        raise InputError(
            f"{source} has several places for each time, and no column that is known to hold the animal; "
            "name it with --column animal=NAME, or give --animal if there is only one"
        )


def _refuse_haulouts_as_deployments(table: Table, rows: pl.DataFrame, options: ReadOptions) -> None:
    pairs, device = rows.n_unique(["animal", "device"]), table.label("device")
    doubt = (
        f"{table.source} has the columns of deployments, but puts one device on one animal again and again; "
        f"if these are haulouts, remove the column {device}"
    )
    if len(rows) >= ENOUGH_TO_TELL * pairs > 0:
        raise InputError(doubt)
    is_meant = table.columns["device"] == ("device",) or "device" in options.columns
    if not is_meant and _are_brief(rows) and rows.n_unique(["animal", "device", "_time"]) > pairs:
        raise InputError(f"{doubt}, and if not, give --column device={device}")


def _are_brief(spans: pl.DataFrame) -> bool:
    if not {"_time", "_end"} <= set(spans.columns):
        return False
    return (spans["_end"] - spans["_time"] < LONG_HAULOUT).sum() > len(spans) / 2


def _has_dates_alone(rows: pl.DataFrame) -> bool:
    return len(rows) > 0 and rows["time"].str.contains(_DATE_ALONE).all()


def refuse_local_times(table: Table, rows: pl.DataFrame, options: ReadOptions) -> None:
    for text, line in _own_zones(table, rows).items():
        if not options.time_zone and not zone_named(text):
            raise InputError(
                f'{table.source}, line {line}: {table.label("time_zone")} is "{text[:60]}"; '
                "give the zone of its times, as in --time-zone Europe/Madrid"
            )


def _own_zones(table: Table, rows: pl.DataFrame) -> dict[str, int]:
    """What a column of zones says of times that name none, and the first line that says it."""
    if table.says_utc or not {"time", "time_zone"} <= set(rows.columns):
        return {}
    local = rows.filter(~pl.col("_time_named"), ~is_missing(pl.col("time_zone")))
    return dict(local.unique("time_zone", keep="first", maintain_order=True).select("time_zone", "_line").iter_rows())


def _doubts_of_zone(table: Table, rows: pl.DataFrame, options: ReadOptions) -> Iterator[str]:
    zones, column = {text[:60]: zone_named(text) for text in _own_zones(table, rows)}, table.label("time_zone")
    if unknown := [text for text, zone in zones.items() if not zone]:
        yield f"Where {column} in {table.source} is {listed(unknown)}, it was taken to mean {options.time_zone}."
    if options.time_zone and set(zones.values()) - {None, options.time_zone}:
        yield f"Rows of {table.source} that give their zone in {column} were read in it, in spite of --time-zone."
    if "time" in rows.columns and not rows["_time_named"].all() and not zones:
        yield from _doubts_of_unnamed_zone(table, options)
    if table.unused_utc and not (options.time_zone or zones or rows["_time_named"].all()):
        yield (
            f"The times in {table.label('time')} of {table.source} were read, not those in "
            f"{table.spell(table.unused_utc)}; if they are local, give --time-zone."
        )


def _doubts_of_unnamed_zone(table: Table, options: ReadOptions) -> Iterator[str]:
    times = f"The times in {table.label('time')} of {table.source}"
    if table.says_utc:
        if options.time_zone and offset_minutes(options.time_zone) != 0:
            yield f"{times} are in UTC, so --time-zone does not hold for them."
    elif options.time_zone or table.said_above("time_zone|tz"):
        return
    elif table.offset:
        yield f"{times} were read as {table.offset}; where the clocks change in summer, give --time-zone."
    elif table.layout.is_a_makers:
        yield f"{times} name no zone, and were taken as UTC; if the tags were set to another, give --time-zone."


def _doubts_of_kind(table: Table, rows: pl.DataFrame) -> Iterator[str]:
    """Notes on what else the table could be: many kinds have an animal, a start and an end."""
    if table.layout is PLAIN_HAULOUTS and (others := set(table.header).difference([""], *table.columns.values())):
        yield (
            f"Each row of {table.source} was taken as a haulout, whatever stands in "
            f"{listed(table.spell([name]) for name in others)}; if it is a table of something else, leave it out."
        )
    if table.layout is DEPLOYMENTS and _are_brief(rows):
        yield (
            f"{table.source} was read as deployments, though most last under {LONG_HAULOUT // DAY} days; "
            f"if these are haulouts, remove the column {table.label('device')}."
        )
    is_unclassed = (
        table.layout.optional.get("argos_class") and not table.neighbours and "argos_class" not in table.columns
    )
    if is_unclassed and (quality := locate("quality|class|lq|loc_quality|location_quality", table.header)):
        name = table.spell(quality)
        yield f"{name} in {table.source} was not read; if it is an Argos class, give --column argos_class={name}."
    if "sensor" in rows.columns:
        sensors = rows.filter(pl.col("_lon").is_not_null(), pl.col("_argos_class").fill_null("G") == "G")[
            "sensor"
        ].unique()
        if strange := [name[:60] for name in sensors.filter(~sensors.str.contains(f"{GPS_SENSOR}|{ARGOS_SENSOR}|^$"))]:
            yield f"Positions in {table.source} from the sensor {listed(strange)} count as GPS, but may be coarser."


def _assumptions(table: Table, rows: pl.DataFrame, times: TimeReader, options: ReadOptions) -> Iterator[str]:
    if rows["_among_others"].any() and not table.sensor:
        reasons = (flag.reason for flag in table.layout.other_rows if flag.reason)
        yield from (f"{reason}, and were not read from {table.source}." for reason in reasons)
    if rows["_short"].any():
        yield f"Some rows of {table.source} have fewer cells than its header; their last ones were taken as empty."
    if (half := locate("am_pm", table.header)) and half[0] not in table.columns.get("time", half):
        name = table.spell(half)
        yield f"{name} in {table.source} was not read; for a 12-hour clock, give --column time=DATE+CLOCK+{name}."
    if rows["_guessed"].any():
        yield f"Clocks such as 0.30 in {table.source} were taken as shares of a day; --time-format says otherwise."
    if times.order and options.date_order and times.order != options.date_order:
        yield f"The dates of {table.source} can only be {times.order}, and were read so in spite of --date-order."
    if table.layout.stream is FIXES and _has_dates_alone(rows):
        yield f"The fixes of {table.source} have no time of day, so stand at midnight; see --column time=DATE+CLOCK."
    if table.layout.stream is FIXES and locate("behaviour|behavior", table.header):
        yield f"The behaviours in {table.source} were not read; labels go in a table without positions."
    if (
        table.animal is not None
        and not table.is_beside
        and not options.animal
        and not table.said_above(NAMES_IN_TITLES)
    ):
        yield (
            f"{table.source} has no column for the animal, which is therefore called {table.animal}; "
            "--column animal=NAME or --animal says otherwise."
        )
