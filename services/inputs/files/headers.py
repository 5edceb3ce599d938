"""Finds a sheet's header, and the layout that it belongs to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import known_layouts as known
from ethostream.services.inputs.files.common_columns import UTM_ZONE
from ethostream.services.inputs.files.layouts import Layout, choose, locate, plain
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.sheets import Sheet, UnknownKindError, holds_values, is_comment

MOST_NAMED = 12


class Header(NamedTuple):
    """The row of a sheet that names its columns. In a sheet with none, they are called 1, 2, 3 and so on."""

    sheet: Sheet
    row: int
    """Its index in the sheet's head; or that of the row above the first one of values."""
    names: Sequence[str]
    layout: Layout | None = None
    is_numbered: bool = False

    @property
    def plain_names(self) -> set[str]:
        return {*map(plain, self.names)} - {""}


def chosen_columns(options: ReadOptions) -> dict[str, str]:
    """Return the columns that the user chose with `--column`, by field. The start of a span is its `time`."""
    chosen = {field: theirs for ours, theirs in options.columns.items() for field in _SYNONYMS.get(ours, [ours])}
    if unknown := sorted(chosen.keys() - known.FIELDS):
        raise InputError(f"--column {unknown[0]}=... names none of {', '.join(sorted({*known.FIELDS, *_SYNONYMS}))}")
    return chosen


_SYNONYMS = {"start": ["time"], "behavior": ["behaviour"], "x": ["lon"], "y": ["lat"], "geometry": ["lon", "lat"]}


def find_header(readings: Sequence[Sheet], options: ReadOptions) -> Header:
    """Find the header among a sheet's candidate readings. If it is of no known layout, give the likeliest row.

    Title rows may stand above the header. They can look like that of a list of animals, so those layouts come last.
    A comment may name the columns too, so it counts only where no other row does.
    """
    chosen = chosen_columns(options)
    rows = [Header(sheet, row, cells) for sheet in readings for row, cells in enumerate(sheet.head)]
    rows = sorted((each for each in rows if each.plain_names), key=lambda each: (is_comment(each.names), each.row))
    if not rows:
        raise UnknownKindError(f"{readings[0].source} is empty")
    headers = [each for each in rows if len(each.plain_names) > 1 and not holds_values(each.names)]
    about_animals = None
    for header in headers:
        if layout := _recognise(header.plain_names, chosen, options):
            if layout.stream:
                return header._replace(layout=layout)
            about_animals = about_animals or header._replace(layout=layout)
    closeness = [(_nearest(each.plain_names, chosen)[0], each) for each in headers or rows]
    score, nearest = max(closeness, key=lambda each: (each[0], not is_comment(each[1].names)))
    if about_animals and (nearest.row <= about_animals.row or score <= 0):
        return about_animals
    for header in _above_values(readings):
        if header.is_numbered:
            return header._replace(layout=_recognise(header.plain_names, chosen, options))
        return header if _nearest(header.plain_names, chosen)[0] >= score else nearest
    return nearest


def _above_values(readings: Sequence[Sheet]) -> Iterator[Header]:
    """Yield for each reading the header above its first row of values, or else one of numbers.

    Commas stand in numbers and times too, so that reading comes last.
    """
    for sheet in reversed(readings):
        rows = [Header(sheet, row, cells) for row, cells in enumerate(sheet.head)]
        if first := next((each for each in rows if holds_values(each.names) and not is_comment(each.names)), None):
            width = max(len(each.names) for each in rows[first.row :])
            wide = [each for each in rows[: first.row] if len(each.plain_names) >= max(3, len(first.plain_names) / 2)]
            numbered = Header(sheet, first.row - 1, [str(place + 1) for place in range(width)], is_numbered=True)
            yield next((each for each in wide if not is_comment(each.names)), wide[-1] if wide else numbered)


def _recognise(header: set[str], chosen: Mapping[str, str], options: ReadOptions) -> Layout | None:
    def fits(layout: Layout) -> bool:
        if layout is known.BARE_FIXES and not options.crs and not locate(UTM_ZONE, header):
            return False
        # A table is a maker's by its own columns alone, or a choice of columns would bring on that maker's habits.
        if layout.is_a_makers and layout.missing(header, {}):
            return False
        return layout.admits(header, chosen) and not layout.missing(header, chosen)

    return next(filter(fits, known.LAYOUTS), None)


def _nearest(header: set[str], chosen: Mapping[str, str]) -> tuple[int, Layout]:
    """Return how close the header comes to its closest layout, and that layout. Any table might be one of fixes."""
    plain_layouts = (each for each in known.LAYOUTS if not each.is_a_makers and each is not known.BARE_FIXES)
    candidates = [each for each in plain_layouts if each.stream and each.admits(header, chosen)]
    scores = [(len(each.required) - 2 * len(each.missing(header, chosen)), each) for each in candidates]
    common = 4 - 2 * len(known.COMMON_FIXES.missing(header, chosen))
    return max([(common, known.COMMON_FIXES), *scores], key=lambda each: each[0])


def refusal_of(header: Header, options: ReadOptions) -> UnknownKindError:
    """Say what keeps a header from any layout, and what to do about it."""
    source, names, chosen = header.sheet.source, header.plain_names, chosen_columns(options)
    layout = _nearest(names, chosen)[1]
    lacks = ["start" if name == "time" and "end" in layout.required else name for name in layout.missing(names, chosen)]
    if header.is_numbered:
        return UnknownKindError(
            f"{source} has no header, so its columns go by their numbers, 1 to {len(names)}; "
            "say which is which, as in --column time=1 --column lat=2 --column lon=3"
        )
    if not lacks:
        return UnknownKindError(
            f"{source} has positions, but seems to be a table of something else; "
            "if they are fixes, say so with --column lon=NAME"
        )
    if not known.BARE_FIXES.missing(names, chosen):
        return UnknownKindError(
            f"{source} has x and y; if they are positions, name their coordinate system, as in --crs EPSG:32612, "
            "or EPSG:4326 for degrees. If they are a motion sensor's, give --column x_g=x --column y_g=y "
            "--column z_g=z for samples, or --column activity_count=x+y for counts"
        )
    spelled = [" ".join(name.split())[:30] for name in header.names if plain(name)]
    has = "".join(filter(str.isprintable, ", ".join(spelled[:MOST_NAMED]))) + ", ..." * (len(spelled) > MOST_NAMED)
    absent = [f"{theirs}, chosen for {ours}" for ours, theirs in chosen.items() if not choose(theirs, names)]
    kind = layout.stream.name if layout.stream else layout.name
    return UnknownKindError(
        f"{source} is not a table in a known layout: to be read as {kind} it lacks the columns {', '.join(lacks)}. "
        f"It has {has}{f', and no {absent[0]}' if absent else ''}; say which is which, as in --column {lacks[0]}=NAME"
    )
