"""No file can take the process that asked for it down."""

import zipfile

import pytest
import xlsxwriter

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import reader_process
from ethostream.services.inputs.files.options import ReadOptions
from ethostream.services.inputs.files.reader_process import read_apart, whole_file
from ethostream.streams.core.records import FIXES
from tests.support.files import NOW, read_path


def read(path):
    with read_apart(whole_file, path, NOW, ReadOptions()) as blocks:
        return list(blocks)


def workbook(path, cells):
    """Write a workbook whose sheet has these cells, and does not state its extent."""
    xlsxwriter.Workbook(path.with_name("empty.xlsx")).close()
    sheet = f'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>{cells}</sheetData></worksheet>'
    with zipfile.ZipFile(path.with_name("empty.xlsx")) as empty, zipfile.ZipFile(path, "w") as archive:
        for name in empty.namelist():
            archive.writestr(name, sheet if name.endswith("sheet1.xml") else empty.read(name))
    return path


def corners(row, cell, quote='"'):
    cells = f'<row r="1"><c r="A1"><v>1</v></c></row><row r="{row}"><c r="{cell}{row}"><v>1</v></c></row>'
    return cells.replace('"', quote)


def test_a_file_comes_back_whole(tmp_path):
    (tmp_path / "a.csv").write_text("animal,time,lon,lat\na,2026-05-24T06:30:00Z,1,2\na,soon,1,2\n")
    (block,) = read(tmp_path / "a.csv")
    assert (block.stream is FIXES, block.records["lat"].tolist(), block.rejections[0].row) == (True, [2], 3)


def test_a_value_in_the_far_corner_is_refused_before_it_is_loaded(tmp_path):
    with pytest.raises(InputError, match="reaches to cell XFD1048576"):
        read_path(workbook(tmp_path / "a.xlsx", corners(1048576, "XFD")))


def test_a_file_that_slips_past_that_check_stops_only_its_reader(tmp_path):
    # Its grid takes 3 GB.
    with pytest.raises(InputError, match=r"a\.xlsx stopped its reader.* 2,000 MB of memory"):
        read(workbook(tmp_path / "a.xlsx", corners(1048576, "DZ", quote="'")))


def test_a_reader_that_is_out_of_time_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(reader_process, "LONGEST_READ_S", 0)
    (tmp_path / "a.csv").write_text("animal,time,lon,lat\n")
    with pytest.raises(InputError, match="takes more than 0 s to read"):
        read(tmp_path / "a.csv")
