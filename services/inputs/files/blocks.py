"""Turns a table into blocks of records, deployments and attributes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from ethostream.services.base.choices import DateOrder
from ethostream.services.base.errors import InputError
from ethostream.services.base.wording import listed
from ethostream.services.inputs.files import percent_dry
from ethostream.services.inputs.files.conversion import ARGOS_SENSOR, GPS_SENSOR, TIMES, checked, records_of
from ethostream.services.inputs.files.known_layouts import (
    ATTRIBUTES,
    DEPLOYMENTS,
    NAMES_IN_TITLES,
    PERCENT_DRY,
    PLAIN_HAULOUTS,
)
from ethostream.services.inputs.files.layouts import locate
from ethostream.services.inputs.files.numbers import is_missing
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import UnknownKindError
from ethostream.services.inputs.files.tables import ATTRIBUTE, Table, has_vague_animal
from ethostream.services.inputs.files.times import TimeReader, zone_named
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.records import DAY, FIXES, RecordStream
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows
from ethostream.streams.core.validation import NO_POSITION, normalise_positions

ENOUGH_TO_TELL = 10
LONG_HAULOUT = 2 * DAY
_DATE_ALONE = r"^\d+[-/. ]\w+[-/. ]\d+$"


@dataclass(frozen=True)
class Block:
    """A part of one table. One with no layout only brings a note, such as that a file was passed over."""

    source: str
    layout: str | None = None
    rows: int = 0
    stream: RecordStream = FIXES
    records: Rows = field(default_factory=FIXES.blank)
    """In the file's order, copies and all, and not yet given to animals by deployments. There may be none."""
    names: Mapping[int, str] = field(default_factory=dict)
    rejections: Sequence[Rejection] = ()
    deployments: Sequence[Deployment] = ()
    attributes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By the animal's name."""
    understood: Mapping[str, str] = field(default_factory=dict)
    """For the user: where each field was found."""
    notes: Sequence[str] = ()
    """For the user: what was assumed. Later blocks may repeat them."""


def blocks_of(table: Table, received: int, options: ReadOptions) -> Iterator[Block]:
    """Read a table as one block or more. One whose first block shows a misreading is refused before it gives any."""

    def all_times() -> Iterator[pl.Series]:
        return (text[name] for text in table.blocks() for name in TIMES if name in text.columns)

    order, makers_order = options.date_order, table.layout.date_order
    times = TimeReader(table.source, all_times, table.zone(options), order, makers_order, options.time_format)
    first = True
    for text in table.blocks(verbatim_dates=bool(options.time_format)):
        rows = checked(table, text, times, received)
        rows = percent_dry.checked_days(rows) if table.layout is PERCENT_DRY else rows
        good = rows.filter(pl.col("_problem").is_null())
        if first:
            _refuse_misreading(table, rows, good, options)
        _refuse_local_times(table, good, options)
        notes = [*table.sheet.notes, *times.notes, *_assumptions(table, good, times, options)]
        notes += [*_doubts_of_zone(table, good, options), *_doubts_of_kind(table, good)]
        yield replace(_block(table, rows, good, received), understood=_understood(table, times), notes=notes)
        first = False
    if first and not table.is_beside:
        yield Block(table.source, table.layout.name, understood=_understood(table, times))


def _block(table: Table, rows: pl.DataFrame, good: pl.DataFrame, received: int) -> Block:
    stream, unused = table.layout.stream, rows.select("_line", "_problem").drop_nulls()
    block = Block(table.source, table.layout.name, len(rows), attributes=_attributes(good))
    if stream is None:
        block = replace(block, deployments=_deployments(good, table.layout.end_is_included))
    else:
        records, names = records_of(stream, percent_dry.haulouts_of(good) if table.layout is PERCENT_DRY else good)
        records["received"] = received
        block = replace(block, stream=stream, records=records, names=names)
    if stream is FIXES:
        unplaced = good.select("_line").filter(normalise_positions(block.records))
        unused = pl.concat([unused, unplaced.with_columns(_problem=pl.lit(NO_POSITION))]).sort("_line")
    return replace(block, rejections=[Rejection(table.source, *row) for row in unused.iter_rows()])


def _attributes(rows: pl.DataFrame) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for column in (name for name in rows.columns if name.startswith(ATTRIBUTE)):
        said = rows.select("animal", column).unique(maintain_order=True, keep="last")
        for animal, value in said.filter(~pl.col(column).is_in(["", "NA"])).iter_rows():
            found.setdefault(animal, {})[column.removeprefix(ATTRIBUTE)] = value
    return found


def _deployments(rows: pl.DataFrame, end_is_included: bool) -> list[Deployment]:
    """The deployments in these rows. One that gives no start or no end has none."""
    if "device" not in rows.columns:
        return []
    start, end = (pl.col(name) if name in rows.columns else pl.lit(None, pl.Int64) for name in ("_time", "_end"))
    worn = rows.filter(~is_missing(pl.col("device")))
    spans = worn.with_columns(start=start.fill_null(EARLIEST), until=end.fill_null(LATEST))
    found = [Deployment(*row) for row in spans.select("device", "animal", "start", "until").iter_rows()]
    starts = {(each.device, each.start) for each in found if each.start != each.end}
    # Where one ends at the moment at which the next starts, that moment is the next one's.
    return [
        each._replace(end=each.end + 1)
        if end_is_included and each.end < LATEST and (each.device, each.end) not in starts
        else each
        for each in found
    ]


def _refuse_misreading(table: Table, rows: pl.DataFrame, good: pl.DataFrame, options: ReadOptions) -> None:
    source = table.source
    faulty = rows.filter(pl.col("_excluded").is_null())
    if not len(good) and len(faulty) > len(rows) / 2:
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


def _refuse_local_times(table: Table, rows: pl.DataFrame, options: ReadOptions) -> None:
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
    if table.unused_utc and not (options.time_zone or zones or rows["_time_named"].all()):
        yield (
            f"The times in {table.label('time')} of {table.source} were read, not those in "
            f"{table.spell(table.unused_utc)}; if they are local, give --time-zone."
        )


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
    is_unclassed = "argos_class" in table.layout.optional and "argos_class" not in table.columns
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
    if table.animal is not None and not options.animal and not table.said_above(NAMES_IN_TITLES):
        yield (
            f"{table.source} has no column for the animal, which is therefore called {table.animal}; "
            "--column animal=NAME or --animal says otherwise."
        )


def _understood(table: Table, times: TimeReader) -> dict[str, str]:
    found = {} if table.animal is None else {"animal": f'"{table.animal}" in every row'}
    found |= {name.removeprefix(ATTRIBUTE): table.label(name) for name in table.columns if not name.startswith("bin")}
    found |= {name: f"{found[name]}, else {table.spell(other)}" for name, other in table.fallbacks.items()}
    if "time" in found:
        order = {DateOrder.DMY: "day first, ", DateOrder.MDY: "month first, ", None: ""}[times.order]
        found["time"] += f" ({order}{times.zone or 'UTC'}{'' if table.says_utc else ' unless it names a zone'})"
    is_span = "end" in found or table.layout.stream is None
    leading = {name: found[name] for name in ("animal", *TIMES) if name in found}
    return {"start" if name == "time" and is_span else name: column for name, column in (leading | found).items()}
