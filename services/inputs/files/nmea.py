"""Reads a GPS receiver's log of NMEA 0183 sentences as a sheet of fixes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import islice

import polars as pl
import pynmea2

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.delimited import TextFile
from ethostream.services.inputs.files.sheets import HEADER_WITHIN_ROWS, Sheet, in_blocks, unpacked

HEADER = ("NMEA time", "lon", "lat", "hdop", "satellites", "valid")
_ANY_SENTENCE = re.compile(r"\$[A-Z]{4,}\d*,")
_SENTENCE = re.compile(r"\$[A-Z]{2}(RMC|GGA|GLL|ZDA),[^$*]*(\*[0-9A-Fa-f]{0,2})?")
# The receiver's word for a position that it has not measured, in the mode of an RMC and the quality of a GGA.
_UNMEASURED = ("N", "E", "M", "S", "0", "6", "7", "8")


@dataclass
class Epoch:
    """What the sentences of one instant say."""

    line: int
    clock: str = ""
    day: date | None = None
    cells: dict[str, str] = field(default_factory=dict)
    problem: str | None = None


def is_nmea(file: TextFile) -> bool:
    lines = [line for _, line in islice(_lines(file), HEADER_WITHIN_ROWS)]
    return sum(bool(_ANY_SENTENCE.search(line)) for line in lines) > len(lines) / 2


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that are not blank, without what a spreadsheet has put into them."""
    for number, line in enumerate(file.lines(), 1):
        if (text := re.sub(r'[" \r\n]', "", re.sub("[;\t]", ",", line))).strip(","):
            yield number, text


def nmea_sheet(file: TextFile) -> Sheet:
    def body(_: int, __: Sequence[str], columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        rows = (
            (epoch.line, epoch.problem, None, *(epoch.cells.get(HEADER[place], "") for place in columns))
            for epoch in _dated(file)
        )
        return in_blocks(rows, columns)

    return Sheet(str(file.path), unpacked(file.path).stem, [HEADER], body, file.notes)


def _dated(file: TextFile) -> Iterator[Epoch]:
    """Yield the epochs with their times. One with no date of its own follows the one before, over midnight too."""
    known = next((epoch for epoch in _epochs(file) if epoch.day), None)
    if not known or not known.day:
        raise InputError(f"{file.path} is an NMEA log with no dates: it has no RMC or ZDA sentence that is undamaged")
    day, clock = known.day, known.clock
    for epoch in _epochs(file):
        if epoch.clock and not epoch.problem:
            half_days = int((int(clock[:2]) - int(epoch.clock[:2])) / 12)
            day, clock = epoch.day or day + timedelta(half_days), epoch.clock
            epoch.cells["NMEA time"] = f"{day}T{clock}Z"
        if epoch.problem or "valid" in epoch.cells:
            yield epoch


def _epochs(file: TextFile) -> Iterator[Epoch]:
    epoch, has_checksums = Epoch(0), False
    for number, line in _lines(file):
        if not _ANY_SENTENCE.search(line):
            yield Epoch(number, problem="it is no NMEA sentence")
        for match in _SENTENCE.finditer(line):
            has_checksums |= bool(match[2])
            try:
                said = _parsed(number, match[0], has_checksums)
            except (ValueError, TypeError, AttributeError, IndexError):
                yield Epoch(number, problem=f'"{match[0][:90]}" is damaged, or does not match its checksum')
                continue
            if said.clock and said.clock == epoch.clock:
                epoch.day = epoch.day or said.day
                epoch.cells |= said.cells | ({"valid": "false"} if epoch.cells.get("valid") == "false" else {})
            else:
                yield epoch
                epoch = said
    yield epoch


def _parsed(line: int, text: str, has_checksum: bool) -> Epoch:
    sentence = pynmea2.parse(text, check=has_checksum)
    epoch = Epoch(line, sentence.timestamp.replace(tzinfo=None).isoformat() if sentence.timestamp else "")
    if isinstance(sentence, pynmea2.ZDA):
        epoch.day = sentence.datestamp if sentence.year else None
        return epoch
    if isinstance(sentence, pynmea2.GGA):
        is_valid = str(sentence.gps_qual or 0) not in _UNMEASURED
        epoch.cells |= {"hdop": sentence.horizontal_dil, "satellites": sentence.num_sats}
    else:
        is_valid = sentence.status == "A" and not set(sentence.data[11:12]) & set(_UNMEASURED)
    if isinstance(sentence, pynmea2.RMC) and (is_valid or sentence.datestamp):
        epoch.day = datetime.strptime(sentence.data[8].rjust(6, "?") + "Z", "%d%m%y%z").date()
    if is_valid:
        if sentence.lat_dir not in ("N", "S") or sentence.lon_dir not in ("E", "W"):
            raise ValueError
        epoch.cells |= {"lon": f"{sentence.longitude:.9f}", "lat": f"{sentence.latitude:.9f}"}
    epoch.cells["valid"] = str(is_valid).lower()
    return epoch
