"""How far each feed has been read, so that a restart goes on from there."""

from typing import NamedTuple

from sqlalchemy import select

from ethostream.streams.store.schema.feeds import feed_cursors, feed_files
from ethostream.streams.store.scope import PopulationScope


class FileVersion(NamedTuple):
    """What tells that a file has changed."""

    size: int
    modified_ns: int


class FeedCursors(PopulationScope):
    """The places of one population's feeds in their sources."""

    def position(self, feed: str, name: str) -> int | None:
        own = self._own(feed_cursors, feed=feed, name=name)
        position: int | None = self.db.scalar(select(feed_cursors.c.position).where(*own))
        return position

    def positions(self, feed: str, prefix: str) -> dict[str, int]:
        """The positions whose names start with the prefix, by the rest of their names."""
        own = (*self._own(feed_cursors, feed=feed), feed_cursors.c.name.startswith(prefix, autoescape=True))
        found = self.db.execute(select(feed_cursors.c.name, feed_cursors.c.position).where(*own))
        return {name.removeprefix(prefix): position for name, position in found}

    def set_position(self, feed: str, name: str, position: int | None) -> None:
        if position is None:
            self._delete(feed_cursors, feed=feed, name=name)
        else:
            self._upsert(feed_cursors, feed=feed, name=name, position=position)

    def file_version(self, feed: str, file: str) -> FileVersion | None:
        """The version of a file that was last read."""
        own = self._own(feed_files, feed=feed, file=ascii(file))
        row = self.db.execute(select(feed_files.c.size, feed_files.c.modified_ns).where(*own)).first()
        return FileVersion(*row) if row else None

    def note_file(self, feed: str, file: str, version: FileVersion) -> None:
        # A file's name need not be UTF-8.
        self._upsert(feed_files, feed=feed, file=ascii(file), **version._asdict())
