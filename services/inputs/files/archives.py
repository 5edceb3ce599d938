"""Unpacks a zip of tables into a folder, within limits."""

import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import sheets

MOST_MEMBERS = 1000
LARGEST_ARCHIVE = 2000 * sheets.MEGABYTE
_ENCRYPTED = 1


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def unpack(archive: Path, folder: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """Return the archive's files as paths in the folder, of which only the wanted ones are written.

    No member can unpack to more than its stated size, so the limit is checked before anything is.
    """
    with sheets.naming_faults(archive), zipfile.ZipFile(archive) as opened:
        members = [each for each in opened.infolist() if not each.is_dir() and not _is_hidden(each.filename)]
        if len(members) > MOST_MEMBERS:
            raise InputError(f"{archive} holds more than {MOST_MEMBERS:,} files, the limit for an archive")
        paths = [folder.joinpath(*_parts(each.filename)) for each in members]
        if len(set(paths)) < len(paths):
            raise InputError(f"{archive} holds two files of one name; unpack it, and give the folder")
        wanted = {path: member for path, member in zip(paths, members, strict=True) if is_wanted(path)}
        sheets.check_size(archive, sum(each.file_size for each in wanted.values()), LARGEST_ARCHIVE)
        for path, member in wanted.items():
            if member.flag_bits & _ENCRYPTED:
                raise InputError(f"{archive} needs a password; unpack it, and give the folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with opened.open(member) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
    return sorted(paths)


def _parts(name: str) -> list[str]:
    """Return a member's folders and name, without any that would lead out of the archive."""
    return [part for part in PurePosixPath(name.replace("\\", "/")).parts if part.strip("/.")]


def _is_hidden(name: str) -> bool:
    return not _parts(name) or any(part.startswith((".", "~$", "__MACOSX")) for part in _parts(name))
