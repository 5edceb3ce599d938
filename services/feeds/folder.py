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
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.runtime import history
from ethostream.streams.store import registry
from ethostream.streams.store.catalogue import Rejection

UNFINISHED = (".tmp", ".part", ".crdownload")

log = logging.getLogger(__name__)


class FolderFeed(Feed):
    def __init__(self, settings: FolderSettings, gateway: Gateway, population: int) -> None:
        super().__init__(f"folder {settings.path}", gateway, population)
        self.settings = settings
        self.options = ReadOptions(**settings.model_dump(exclude={"population", "path", "every"}))
        self.noted: set[str] = set()
        self.seen: dict[Path, str] = {}
        self.taken: dict[Path, str | None] = {}

    def poll(self) -> float:
        if not self.settings.path.is_dir():
            raise RemoteError("there is no such folder")
        before, self.seen = (
            self.seen,
            {path: _version(path) for path in sorted(self.settings.path.iterdir()) if _is_data(path)},
        )
        for path, version in self.seen.items():
            if path not in self.taken:
                self.taken[path] = self.recall(ascii(path.name))
            # A file that has changed since the last look may still be being written.
            if version == before.get(path) and version != self.taken[path]:
                self._read(path)
                self.remember(ascii(path.name), version)
                self.taken[path] = version
        return self.settings.every / SECOND

    def _read(self, path: Path) -> None:
        try:
            for block in read_blocks([path], clock.now(), self.options):
                if block.deployments or block.attributes:
                    with self.gateway.store.writing() as db:
                        history.deploy(db, self.population, block.deployments)
                        for animal, attributes in block.attributes.items():
                            registry.set_attributes(db, self.population, animal, attributes)
                self.accept(Submission({block.stream.name: block.records}, block.names, block.rejections))
                for note in set(block.notes) - self.noted:
                    log.info("%s", note)
                    self.noted.add(note)
        except (InputError, ConflictError) as error:
            self.accept(Submission({}, {}, [Rejection(str(path), 0, f'the file is refused: "{error}"')]))


def _is_data(path: Path) -> bool:
    return path.is_file() and not path.name.startswith((".", "~")) and path.suffix not in UNFINISHED


def _version(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
