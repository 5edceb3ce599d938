"""Turns a table into blocks of records, deployments and attributes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from ethostream.services.base.choices import DateOrder
from ethostream.services.inputs.files import percent_dry
from ethostream.services.inputs.files.conversion import RowChecker, records_of
from ethostream.services.inputs.files.doubts import doubts_of, refuse_local_times, refuse_misreading
from ethostream.services.inputs.files.makers import PERCENT_DRY
from ethostream.services.inputs.files.motion import MotionReader, motion_records
from ethostream.services.inputs.files.numbers import is_missing
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.other_columns import OtherCells, other_cells, with_other_columns
from ethostream.services.inputs.files.tables import ATTRIBUTE, TIMES, Table
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.records import ACTIVITY, FIXES, MOTION, RecordStream
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows
from ethostream.streams.core.validation import NO_POSITION, normalise_positions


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
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each field's columns, as the file spells them."""
    unused: Sequence[str] = ()
    """The columns that were not read."""
    notes: Sequence[str] = ()
    """For the user: what was assumed. Later blocks may repeat them."""
    other_cells: OtherCells | None = None

    def reworded(self, reword: Callable[[str], str]) -> "Block":
        """Return the block with every text that may name its file changed."""
        source = reword(self.source)
        rejections = [each._replace(source=source) for each in self.rejections]
        return replace(self, source=source, rejections=rejections, notes=[*map(reword, self.notes)])


def blocks_of(table: Table, received: int, options: ReadOptions) -> Iterator[Block]:
    """Read a table as one block or more. One whose first block shows a misreading is refused before it gives any."""
    checker, first = RowChecker(table, received, options), True
    texts = (with_other_columns(table) if options.other_columns else table).blocks(bool(options.time_format))
    motion = MotionReader(checker) if table.layout.stream is MOTION else None
    for rows in motion.checked(texts) if motion else map(checker.checked, texts):
        rows = percent_dry.checked_days(rows) if table.layout is PERCENT_DRY else rows
        good = rows.filter(pl.col("_problem").is_null())
        if first:
            refuse_misreading(table, rows, good, options)
        refuse_local_times(table, good, options)
        notes = [*table.sheet.notes, *table.notes, *checker.notes, *doubts_of(table, good, checker.times, options)]
        described = replace(_empty_block(checker), notes=notes + (motion.notes if motion else []))
        yield _filled(replace(described, rows=len(rows)), table, rows, good, received)
        if table.layout is PERCENT_DRY:
            yield _with_records(described, ACTIVITY, percent_dry.spells_of(good), received)
        first = False
    if first and not table.is_beside:
        yield _empty_block(checker)


def _empty_block(checker: RowChecker) -> Block:
    table = checker.table
    columns = {ours: [table.spell([name]) for name in names] for ours, names in table.columns.items()}
    return Block(table.source, table.layout.name, understood=_understood(checker), columns=columns, unused=table.unused)


def _filled(block: Block, table: Table, rows: pl.DataFrame, good: pl.DataFrame, received: int) -> Block:
    stream, unused = table.layout.stream, rows.filter(pl.col("_problem").is_not_null())
    if stream is None:
        block = replace(block, deployments=_deployments(good, table.layout.end_is_included))
    else:
        block = _with_records(
            block, stream, percent_dry.haulouts_of(good) if table.layout is PERCENT_DRY else good, received
        )
    if stream is FIXES and (unplaced := normalise_positions(block.records)).any():
        unused = pl.concat([unused, good.filter(unplaced).with_columns(_problem=pl.lit(NO_POSITION))]).sort("_line")
    return replace(
        block, attributes=_attributes(good), rejections=_rejections(table, unused), other_cells=other_cells(good)
    )


def _with_records(block: Block, stream: RecordStream, rows: pl.DataFrame, received: int) -> Block:
    records, names = motion_records(rows) if stream is MOTION else records_of(stream, rows)
    records["received"] = received
    return replace(block, stream=stream, records=records, names=names)


def _rejections(table: Table, rows: pl.DataFrame) -> list[Rejection]:
    """List rows. Each is known by its values, so that one which several files hold is listed once."""
    fields = [name for name in ("animal", "device", *TIMES, "lon", "lat", "histogram") if name in rows.columns]
    # A value that was read is the same however a file spells it.
    values = (
        pl.coalesce(pl.col(f"_{name}").cast(pl.String), name) if f"_{name}" in rows.columns else pl.col(name)
        for name in fields
    )
    cause = pl.col("_problem").str.replace(r'(?s)^.*" ', "")
    has_time = pl.col("time") != "" if "time" in fields else pl.lit(False)
    identity = pl.when(has_time).then(pl.concat_str(cause, *values, separator="\n"))
    listed = rows.select("_line", "_problem", identity=identity).iter_rows()
    return [Rejection(table.source, line, reason, identity=identity) for line, reason, identity in listed]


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
    return including_ends(found) if end_is_included else found


def including_ends(deployments: Sequence[Deployment]) -> list[Deployment]:
    """Make deployments include their last moment, as Movebank's do, unless the device's next one starts then."""
    starts = {(each.device, each.start) for each in deployments if each.start != each.end}
    return [
        each._replace(end=each.end + 1) if each.end < LATEST and (each.device, each.end) not in starts else each
        for each in deployments
    ]


def _understood(checker: RowChecker) -> dict[str, str]:
    table, times = checker.table, checker.times
    found = {} if table.animal is None else {"animal": f'"{table.animal}" in every row'}
    found |= {name.removeprefix(ATTRIBUTE): table.label(name) for name in table.columns if not name.startswith("bin")}
    found |= {name: f"{found[name]}, else {table.spell(other)}" for name, other in table.fallbacks.items()}
    if "time" in found:
        order = {DateOrder.DMY: "day first, ", DateOrder.MDY: "month first, ", None: ""}[times.order]
        found["time"] += f" ({order}{times.zone or 'UTC'}{'' if table.says_utc else ' unless it names a zone'})"
    found |= {axis: f"{found[axis]} (in {checker.places.form})" for axis in ("lon", "lat") if checker.places.form}
    is_span = "end" in found or table.layout.stream is None
    leading = {name: found[name] for name in ("animal", *TIMES) if name in found}
    return {"start" if name == "time" and is_span else name: column for name, column in (leading | found).items()}
