"""Makes tables of a sheet: settles the columns that its header alone leaves open, by looking at its first rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.common_columns import NAMES_IN_TITLES, TIME, VAGUE_ANIMAL
from ethostream.services.inputs.files.headers import chosen_columns, find_header, refusal_of
from ethostream.services.inputs.files.layouts import Columns, choose, locate, locate_all, plain
from ethostream.services.inputs.files.numbers import parse_numbers
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import Sheet, printable
from ethostream.services.inputs.files.tables import ATTRIBUTE, Table
from ethostream.services.inputs.files.time_columns import IN_PARTS
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.validation import LONGEST_NAME, MOST_ATTRIBUTES

_WHOLE_TIME = r"\d+[-/. ]\w+[-/. ]\d+[T_, ]+\d\d?[:.]\d\d|^\d{9}"
# A date, with a midnight at most; or a clock, with the day of the month at most.
_PART_OF_A_TIME = (
    r"^(\d+[-/. ]\w+[-/. ]\d+|\d{5}|\d{8})([T ]0?0:00(:00)?)?$"
    r"|^(\d{1,3} )?\d\d?([:.,]\d+){0,3}( ?[AaPp][Mm])?$"
)
_ZONED_TIME = r"(?i)(z|utc|gmt|:\d\d(\.\d+)? ?[-+][\d:]+)$|^\d{9,10}(\.\d+)?$|^\d{13}$"
_BATTERY = (
    r"(main|tag|gps|eobs)?((batt|battery|bateria|batterie|batteria|[uv]batt?|bat(?=.))(level|soc|charge|voltage|volts?)?"
    r"|(?<=main)(?=m?v)|voltage|volts?)(mv|v|pct|percent|percentage)?"
)
MOST_VOLTS, LEAST_MILLIVOLTS = 15, 1000


def find_tables(readings: Sequence[Sheet], options: ReadOptions) -> list[Table]:
    """Return the table under a sheet's header, and any second kind of record that stands beside it."""
    header, chosen = find_header(readings, options), chosen_columns(options)
    if not (layout := header.layout):
        raise refusal_of(header, options)
    names = header.plain_names
    table = settled(Table(header.sheet, header.row, header.names, layout, layout.find(names, chosen)), options)
    who = {ours: theirs for ours, theirs in chosen.items() if ours in ("animal", "device")}
    own = names.difference(table.columns.get("lon", ()))
    if not layout.beside or layout.beside.missing(own, who):
        return [table]
    columns = layout.beside.find(own, who)
    second = settled(Table(header.sheet, header.row, header.names, layout.beside, columns, is_beside=True), options)
    # The Argos class of a row is that of its Argos fix.
    if second.layout.by_argos:
        table = replace(table, columns={ours: each for ours, each in table.columns.items() if ours != "argos_class"})
    return [replace(table, neighbours=second.columns), second]


def settled(table: Table, options: ReadOptions) -> Table:
    """Give a table its animal where no column does, and the best of its columns of time."""
    chosen = {ours: choose(theirs, table.header) for ours, theirs in chosen_columns(options).items()}
    table = replace(table, columns=table.columns | _attributes(table))
    if "animal" not in table.columns or (options.animal and has_vague_animal(table, options)):
        animal = options.animal or table.said_above(NAMES_IN_TITLES) or table.sheet.title
        columns = {ours: names for ours, names in table.columns.items() if ours != "animal"}
        table = replace(table, columns=columns, animal=printable(animal))
    if table.layout.stream is not FIXES:
        return table
    if not options.time_format and not chosen.get("time"):
        table = _preferring_finer(_preferring_utc(table))
    return _with_batteries(table)


def has_vague_animal(table: Table, options: ReadOptions) -> bool:
    """Say whether it is only a guess that the column which is taken for the animal holds one."""
    guessed = table.layout.animal_is_a_guess and not choose(options.columns.get("animal", ""), table.header)
    return guessed and bool(locate(VAGUE_ANIMAL, table.columns.get("animal", ())))


def _attributes(table: Table) -> Columns:
    layout = table.layout
    free = {name for name in table.header if name and table.header.count(name) == 1}
    found = {name: columns for name, theirs in layout.attributes.items() if (columns := locate(theirs, free))}
    if layout.other_columns_are_attributes:
        others = set(table.header).difference([""], *table.columns.values(), *found.values())
        spelled = (name for name in table.names if plain(name) in others)
        found |= {re.sub(r"\W+", "_", name.lower()).strip("_"): (plain(name),) for name in spelled}
    if len(found) > MOST_ATTRIBUTES:
        raise InputError(f"{table.source} has more than {MOST_ATTRIBUTES} columns of attributes, the limit")
    if any(len(name) > LONGEST_NAME for name in found):
        raise InputError(f"{table.source} has a column whose name is longer than {LONGEST_NAME} characters")
    return {ATTRIBUTE + name: columns for name, columns in found.items()}


def _first_times(table: Table) -> pl.Series:
    block = next(table.blocks(), None)
    return pl.Series(dtype=pl.String) if block is None else block["time"]


def _most(tests: pl.Series, share: float = 0.5) -> bool:
    return tests.sum() > share * len(tests)


def _preferring_utc(table: Table) -> Table:
    """Switch to a column of whole times in UTC, if there is one: times beside it that name no zone are local."""
    if not table.unused_utc:
        return table
    in_utc = replace(table, columns=table.columns | {"time": table.unused_utc})
    is_whole = _most(_first_times(in_utc).str.contains(_WHOLE_TIME))
    return in_utc if is_whole and not _most(_first_times(table).str.contains(_ZONED_TIME)) else table


def _preferring_finer(table: Table) -> Table:
    """Switch to columns that give a whole time where these give a part, or seconds where a spreadsheet cut them."""
    own = table.columns["time"]
    alternatives = table.layout.required["time"] if table.layout.is_a_makers else f"{TIME}|{IN_PARTS}"
    others = (
        replace(table, columns=table.columns | {"time": names})
        for names in locate_all(alternatives, table.header)
        if not set(names) <= set(own) and all(table.header.count(name) == 1 for name in names)
    )
    if not (candidates := [each for each in others if each.says_utc == table.says_utc]):
        return table
    times = _first_times(table)
    clocks, is_partial = _clocks(times), _most(times.str.contains(_PART_OF_A_TIME), 0.9)
    if not is_partial and (clocks["second"] > 0).any():
        return table
    for other in candidates:
        finer = _first_times(other)
        theirs = _clocks(finer)
        if len(theirs) != len(clocks) or not _most(finer.str.contains(_WHOLE_TIME)):
            continue
        # One of them may be rounded, or on a clock of twelve hours.
        agree = ((clocks["minute"] - theirs["minute"]) % 720 <= 1).fill_null(False)
        if is_partial or (_most(agree, 0.9) and (theirs["second"] > 0).any()):
            return other
    return table


def _clocks(times: pl.Series) -> pl.DataFrame:
    parts = times.str.extract_groups(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?").struct.unnest().cast(pl.Int64)
    return parts.select(minute=60 * pl.nth(0) + pl.nth(1), second=pl.nth(2))


def _with_batteries(table: Table) -> Table:
    """Add the columns that hold the battery's voltage or charge, in whichever unit they have."""
    columns, factors, notes = dict(table.columns), {}, []
    chosen = columns.pop("battery", ())
    free = (name for name in table.header if table.header.count(name) == 1 and (name,) not in columns.values())
    candidates = [*chosen, *(name for name in free if re.fullmatch(_BATTERY, name) and name not in chosen)]
    for name, cells in zip(candidates, table.first_cells(candidates), strict=True):
        spelled = table.spell([name])
        for field, factor, unit in _battery_units(spelled, cells):
            if field not in columns:
                columns[field], factors[field] = (name,), factor
                notes += [f"{spelled} in {table.source} names no unit, and was taken as {unit}."] if unit else []
    return replace(table, columns=columns, own_factors=factors, notes=(*table.notes, *notes))


def _battery_units(spelled: str, cells: pl.Series) -> Iterator[tuple[str, float, str]]:
    """Yield the field and the factor of a battery's column, if they can be told, and its unit if that is a guess."""
    name = plain(spelled)
    numbers = parse_numbers(cells.str.replace(r"(?i) ?(%|m?v)$", ""))
    levels = numbers.filter(numbers > 0).sort()
    usual, highest = (levels[len(levels) // 2], levels[len(levels) * 99 // 100]) if len(levels) else (0, 0)
    says_volts = bool(re.search("volt|v$|^[uv]bat", name)) or cells.str.contains("[Vv]$").any()
    if "%" in spelled or re.search("pct|percent|soc", name) or cells.str.ends_with("%").any():
        yield "battery_pct", 1, ""
    elif usual >= LEAST_MILLIVOLTS or (name.endswith("mv") and not usual):
        yield "battery_v", 0.001, "" if says_volts else "millivolts"
    elif says_volts:
        yield from [("battery_v", 1, "")] if usual <= 2 * MOST_VOLTS else []
    elif MOST_VOLTS < highest <= 100:
        yield "battery_pct", 1, "percent"
    elif highest <= MOST_VOLTS and (levels != levels.floor()).any():
        yield ("battery_v", 1, "volts") if highest > 1 else ("battery_pct", 100, "a share of the full charge")
