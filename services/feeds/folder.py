"""Reads the files that appear or change in a folder. It leaves them as they are."""

import logging
import re
import threading
from concurrent.futures import Future
from contextlib import suppress
from importlib.metadata import version as release_of
from pathlib import Path

from ethostream.models.parameters import SECOND
from ethostream.services.base import clock
from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.base.wording import counted, listed
from ethostream.services.feeds.feed import Feed
from ethostream.services.feeds.settings import FolderSettings
from ethostream.services.inputs.files.archives import is_archive
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader import is_named_as_a_table
from ethostream.services.inputs.files.reader_process import read_apart, whole_file
from ethostream.services.inputs.files.sheets import printable
from ethostream.services.inputs.records.gateway import Gateway, Submission
from ethostream.services.populations.imports import adopt
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import key_of
from ethostream.streams.store.feed_cursors import FileVersion
from ethostream.streams.store.write_locks import WriteLock

UNFINISHED = (".tmp", ".part", ".crdownload")
LONGEST_LISTING_S = 60
REFUSED = "refused "
"""Before a file's name, the cursor that holds the key of the settings under which it was refused."""

log = logging.getLogger(__name__)


class FolderFeed(Feed):
    def __init__(self, settings: FolderSettings, gateway: Gateway, population: int) -> None:
        super().__init__(settings.name, gateway, population)
        self.settings = settings
        self.options = ReadOptions(**settings.model_dump(exclude={"population", "path", "every"}))
        # A newer release may read what an older one refused.
        self.settings_key = key_of(f"{release_of('ethostream')} {settings.model_dump_json(exclude={'path', 'every'})}")
        self.noted: set[str] = set()
        self.seen: dict[Path, FileVersion] = {}
        self.taken: dict[Path, FileVersion | None] = {}
        self.listing: Future[dict[Path, FileVersion]] | None = None

    def poll(self) -> float:
        before, self.seen = self.seen, self._list()
        refused = self.recall_all(REFUSED)
        for path, version in self.seen.items():
            if path not in self.taken:
                with self.handle.reading() as population:
                    self.taken[path] = population.feeds.file_version(self.name, path.name)
            is_due = (
                version != self.taken[path] or refused.get(ascii(path.name), self.settings_key) != self.settings_key
            )
            # A file that has changed since the last look may still be being written.
            if is_due and version == before.get(path):
                outcome = None if self._read(path) else self.settings_key
                with self.handle.writing(WriteLock.BESIDE_LANES) as population:
                    population.feeds.note_file(self.name, path.name, version)
                    population.feeds.set_position(self.name, REFUSED + ascii(path.name), outcome)
                self.taken[path] = version
        self._report_refusals()
        return self.settings.every / SECOND

    def _list(self) -> dict[Path, FileVersion]:
        """List the folder in a thread, since a network drive that has gone away answers neither yes nor no."""
        if not self.listing or self.listing.done():
            self.listing = Future()
            threading.Thread(target=_list_into, args=(self.listing, self.settings.path), daemon=True).start()
        try:
            return self.listing.result(LONGEST_LISTING_S)
        except TimeoutError:
            raise RemoteError(f"the folder has not answered for {LONGEST_LISTING_S} s") from None

    def _read(self, path: Path) -> bool:
        """Store a file, or list why it is refused, and say which."""
        try:
            with read_apart(whole_file, path, clock.now(), self.options) as blocks:
                with self.handle.writing(WriteLock.BESIDE_LANES) as population:
                    # A file that grows stays one import.
                    name = f"{printable(path.name)}, in a folder"
                    number = population.imports.standing(name) or population.imports.start(name, clock.now())
                for block in blocks:
                    if block.deployments or block.attributes:
                        with self.handle.writing() as population:
                            adopt(population, block.deployments, block.attributes, number)
                    self.accept(
                        Submission({block.stream.name: block.records}, block.names, block.rejections, {}, number)
                    )
                    for note in set(block.notes) - self.noted:
                        log.info("%s", _in_settings_words(note))
                        self.noted.add(note)
        except (InputError, ConflictError) as error:
            reason = f'the file is refused: "{_in_settings_words(str(error))}"'
            self.accept(Submission({}, {}, [Rejection(str(path), 0, reason)]))
            return False
        return True

    def _report_refusals(self) -> None:
        """Fail for as long as the folder holds a table that was refused. Other files may well lie there."""
        refused = self.recall_all(REFUSED)
        tables = (path for path in self.seen if is_named_as_a_table(path) or is_archive(path))
        if names := [printable(path.name) for path in tables if ascii(path.name) in refused]:
            raise RemoteError(
                f"it has refused {counted(len(names), 'file')}, {listed(names)}; the rejected records say why",
                retry_after_s=self.settings.every / SECOND,
            )


def _in_settings_words(message: str) -> str:
    """Name the feed's settings where a message names the command line's options."""
    message = re.sub(r"--column (\w+)=([^\s;,]*[^\s;,.])", r"columns.\1 = '\2'", message)
    return re.sub(r"--(date|time)-(order|format|zone)|--(encoding|crs|animal|column)", _setting, message)


def _setting(option: re.Match[str]) -> str:
    return option[0].removeprefix("--").replace("-", "_").replace("column", "columns")


def _list_into(listing: Future[dict[Path, FileVersion]], folder: Path) -> None:
    try:
        if not folder.is_dir():
            raise RemoteError("there is no such folder")
        versions = {}
        for path in filter(_is_data, sorted(folder.iterdir())):
            with suppress(FileNotFoundError):
                status = path.stat()
                versions[path] = FileVersion(status.st_size, status.st_mtime_ns)
        listing.set_result(versions)
    except Exception as error:
        listing.set_exception(error)


def _is_data(path: Path) -> bool:
    return path.is_file() and not path.name.startswith((".", "~")) and path.suffix not in UNFINISHED
