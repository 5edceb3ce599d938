"""Reads the files that appear or change in a folder. It leaves them as they are."""

import logging
from pathlib import Path

from ethostream.models.parameters import SECOND
from ethostream.services.base import clock
from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.feeds.feed import Feed
from ethostream.services.feeds.settings import FolderSettings
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import read_blocks
from ethostream.services.inputs.records.gateway import Gateway, Submission
from ethostream.services.populations.animals import adopt
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.store.feed_cursors import FileVersion
from ethostream.streams.store.write_locks import WriteLock

UNFINISHED = (".tmp", ".part", ".crdownload")

log = logging.getLogger(__name__)


class FolderFeed(Feed):
    def __init__(self, settings: FolderSettings, gateway: Gateway, population: int) -> None:
        super().__init__(f"folder {settings.path}", gateway, population)
        self.settings = settings
        self.options = ReadOptions(**settings.model_dump(exclude={"population", "path", "every"}))
        self.noted: set[str] = set()
        self.seen: dict[Path, FileVersion] = {}
        self.taken: dict[Path, FileVersion | None] = {}

    def poll(self) -> float:
        if not self.settings.path.is_dir():
            raise RemoteError("there is no such folder")
        before, self.seen = (
            self.seen,
            {path: _version(path) for path in sorted(self.settings.path.iterdir()) if _is_data(path)},
        )
        for path, version in self.seen.items():
            if path not in self.taken:
                with self.handle.reading() as population:
                    self.taken[path] = population.feeds.file_version(self.name, path.name)
            # A file that has changed since the last look may still be being written.
            if version == before.get(path) and version != self.taken[path]:
                self._read(path)
                with self.handle.writing(WriteLock.BESIDE_LANES) as population:
                    population.feeds.note_file(self.name, path.name, version)
                self.taken[path] = version
        return self.settings.every / SECOND

    def _read(self, path: Path) -> None:
        try:
            for block in read_blocks([path], clock.now(), self.options):
                if block.deployments or block.attributes:
                    with self.handle.writing() as population:
                        adopt(population, block)
                self.accept(Submission({block.stream.name: block.records}, block.names, block.rejections))
                for note in set(block.notes) - self.noted:
                    log.info("%s", note)
                    self.noted.add(note)
        except (InputError, ConflictError) as error:
            self.accept(Submission({}, {}, [Rejection(str(path), 0, f'the file is refused: "{error}"')]))


def _is_data(path: Path) -> bool:
    return path.is_file() and not path.name.startswith((".", "~")) and path.suffix not in UNFINISHED


def _version(path: Path) -> FileVersion:
    status = path.stat()
    return FileVersion(status.st_size, status.st_mtime_ns)
