"""The lines that `inspect` prints."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from ethostream.services.base.wording import counted, listed, titled
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.census import Census, take_census
from ethostream.services.inputs.files.containers import holds_zones
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.preview import RejectionTally
from ethostream.services.inputs.files.reader import files_in, read_blocks
from ethostream.services.inputs.files.spool import Spool, temporary_spool
from ethostream.services.offline.inspection.tracks import fitting_profile, outline_tracks
from ethostream.streams.core.records import FIXES, MOTION, SPAN_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST
from ethostream.streams.core.samples import is_count, unpack

MOST_LISTED = 20


def inspect_files(paths: Sequence[Path], received: int, options: ReadOptions) -> Iterator[str]:
    """Each table and file of zones, and then what the tables hold together."""
    maps = [file for path in paths for file in files_in(path) if holds_zones(file)]
    for path in maps:
        yield from _zones(path, options)
    if not (tables := [path for path in paths if not files_in(path) or set(files_in(path)) - set(maps)]):
        return
    with temporary_spool() as spool:
        blocks = (block for block in read_blocks(tables, received, options) if Path(block.source) not in maps)
        for _, table in groupby(blocks, lambda block: (block.source, block.layout)):
            yield from _table(table, spool)
        spool.sort(spool.contents.assigner())
        yield from _records(spool, take_census(spool))


def _zones(path: Path, options: ReadOptions) -> Iterator[str]:
    from pyproj import Geod
    from shapely import orient_polygons

    from ethostream.services.inputs.files.zones import read_zones

    found = read_zones(path, options)
    yield titled("File", str(path))
    for zone in found.zones:
        hectares = Geod(ellps="WGS84").geometry_area_perimeter(orient_polygons(zone.shape))[0] / 1e4
        middle = zone.shape.centroid
        size = f"{hectares:,.2f} ha at lon {(middle.x + 180) % 360 - 180:.4f}, lat {middle.y:.4f}"
        rule = f"{zone.use or ('keep-out' if zone.keep_out else 'keep-in')} for {zone.group or 'all animals'}"
        yield titled("Zone", f"{zone.name}: {rule}{_span(zone.start, zone.end)}, {size}")
    yield from (titled("Note", note) for note in found.notes)
    yield ""


def _table(blocks: Iterable[Block], spool: Spool) -> Iterator[str]:
    rows, notes, rejected = 0, dict[str, None](), RejectionTally()
    for block in blocks:
        spool.add(block)
        rows += block.rows
        notes |= dict.fromkeys(block.notes)
        rejected.add(block.rejections)
    if block.layout:
        yield titled("File", block.source)
        yield titled("Layout", f"{block.layout}, {counted(rows, 'row')}")
        yield from _under("Columns", [f"{ours:<16} {theirs}" for ours, theirs in block.understood.items()])
        if block.unused:
            yield titled("Not read", ", ".join(block.unused))
        yield from _under("Rejected", rejected.lines() or ["nothing"])
    yield from (titled("Note", note) for note in notes)
    yield ""


def _records(spool: Spool, census: Census) -> Iterator[str]:
    given = spool.contents
    worn = sorted(set(given.deployments))
    yield from _under("Deployed", [f"{each.device} on {each.animal}{_span(each.start, each.end)}" for each in worn])
    described = sorted(given.attributes.items())
    yield from _under("Attributes", [f"{animal}: {_pairs(attributes)}" for animal, attributes in described])
    for stream in SPAN_STREAMS:
        if animals := census.animals[stream.name]:
            ends = [(piece["time"].min(), piece["end"].max()) for piece in spool.pieces(stream)]
            span = _span(min(first for first, _ in ends), max(last for _, last in ends))
            whose = listed(given.names[key] for key in animals)
            yield titled(stream.name.capitalize(), f"{counted(animals.total(), stream.noun)} of {whose}{span}")

    if animals := census.animals[MOTION.name]:
        yield titled("Motion", f"{_motion(spool)}, of {listed(given.names[key] for key in animals)}")

    tracks = pl.DataFrame()
    if census.fixes:
        tracks = outline_tracks(spool.pieces(FIXES))
        first, last = tracks.select(pl.col("first").min(), pl.col("last").max()).row(0)
        kinds = f"{census.argos_fixes:,} by Argos" if census.argos_fixes else "none by Argos"
        whose = counted(len(tracks), "animal")
        yield titled("Fixes", f"{census.fixes:,} of {whose}{_span(first, last)}; {kinds}")
        yield from _under("Animals", sorted(_track(given.names, **track) for track in tracks.iter_rows(named=True)))
    if unused := spool.counts[FIXES.name] - census.fixes:
        outside = f", {census.undeployed_fixes:,} of them outside deployments" if census.undeployed_fixes else ""
        yield titled("Unused", f"{unused:,}: copies, earlier revisions, and rows with no position or wearer{outside}")
    if any(census.animals[kind] for kind in ("fixes", "haulouts", "dives", "motion")):
        yield titled("Profile", ", because ".join(fitting_profile(given, census, tracks)))


def _motion(spool: Spool) -> str:
    """How many samples and counts there are, how far apart, and when."""
    found: dict[str, list[tuple[int, int, int, int]]] = {"sample": [], "count": []}
    for piece in spool.pieces(MOTION):
        for kind, times in (("sample", unpack(piece)["time"]), ("count", piece["time"][is_count(piece)])):
            if len(times):
                found[kind].append(
                    (len(times), np.median(np.abs(np.diff(times, append=times[-1]))), times.min(), times.max())
                )
    parts = []
    for kind, (counts, steps, firsts, lasts) in ((kind, zip(*own, strict=True)) for kind, own in found.items() if own):
        step = np.median(steps) / 1e6
        rate = (
            "" if not step else f" at {1 / step:.3g} Hz" if kind == "sample" else f", usually {_duration(step)} apart,"
        )
        parts.append(f"{counted(sum(counts), kind)}{rate}{_span(min(firsts), max(lasts))}")
    return " and ".join(parts)


def _track(
    names: Mapping[int, str], animal: int, fixes: int, first: int, last: int, interval: float | None, **_: float
) -> str:
    rate = f", usually {_duration(interval / 1e6)} apart" if interval else ""
    return f"{names[animal]}: {counted(fixes, 'fix', 'fixes')}{_span(first, last)}{rate}"


def _under(title: str, lines: Sequence[str]) -> Iterator[str]:
    shown = [*lines[:MOST_LISTED], *([f"and {len(lines) - MOST_LISTED:,} more"] if len(lines) > MOST_LISTED else [])]
    return (titled("" if number else title, line) for number, line in enumerate(shown))


def _pairs(attributes: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in attributes.items())


def _span(start: int, end: int) -> str:
    return (f" from {_moment(start)}" if start > EARLIEST else "") + (f" to {_moment(end)}" if end < LATEST else "")


def _moment(time: int) -> str:
    last = datetime.max.replace(tzinfo=UTC) - (epoch := datetime.fromtimestamp(0, UTC))
    return f"{epoch + min(timedelta(microseconds=int(time)), last):%Y-%m-%dT%H:%M:%SZ}"


def _duration(seconds: float) -> str:
    unit, size = next((each for each in (("d", 86_400), ("h", 3600), ("min", 60)) if seconds >= 2 * each[1]), ("s", 1))
    return f"{seconds / size:.3g} {unit}"
