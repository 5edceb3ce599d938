"""Files written in a test, as the reader sees them."""

from datetime import UTC, datetime

from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import read_files
from ethostream.streams.core.records import usable_fixes


def at(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1e6)


NOW = at("2026-06-01")


def read_path(path, **options):
    return read_files([path], NOW, options=ReadOptions(**options))


def reader(folder):
    def read(content, name="file.csv", **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_path(folder / name, **options)

    return read


def fixes_of(found):
    """The animal, time and position of each usable fix, in order."""
    fixes = usable_fixes(found.records["fixes"])[["animal", "time", "lon", "lat"]].tolist()
    return sorted(
        (found.names[animal], str(datetime.fromtimestamp(time / 1e6, UTC)).removesuffix("+00:00"), lon, lat)
        for animal, time, lon, lat in fixes
    )
