"""The folder feed."""

import os
import threading
from contextlib import suppress

import pytest

from ethostream.services.base.errors import RemoteError, UnavailableError
from ethostream.services.feeds import folder as folder_feed
from ethostream.services.feeds import settings
from ethostream.services.feeds.folder import FolderFeed
from ethostream.services.inputs.files import reader_process


def test_a_folders_files_are_read_once_they_are_still_and_again_when_they_change(farm, tmp_path):
    (folder := tmp_path / "in").mkdir()
    feed = FolderFeed(settings.FolderSettings(population="test", path=folder), *farm.into)
    (folder / "a.csv").write_text("animal,time,lon,lat\na,2024-01-01T00:00:00Z,1,5")
    (folder / os.fsdecode(b"B\xf8f.doc")).write_text("Call the vet")
    feed.poll()
    assert farm.fixes() == []
    with (folder / "a.csv").open("a") as file:
        file.write("7\n")
    for _ in range(2):
        feed.poll()
    assert [lat for *_, lat in farm.fixes()] == [57]
    assert ["the file is refused" in reason for reason in farm.reasons()] == [True]

    with (folder / "a.csv").open("a") as file:
        file.write("a,2024-01-02T00:00:00Z,1,58\n")
    feed.poll()
    farm.gateway.waiting = 101
    with pytest.raises(UnavailableError):
        feed.poll()
    farm.gateway.waiting = 0
    feed.poll()
    assert [lat for *_, lat in farm.fixes()] == [57, 58]

    (folder / "collars.csv").write_text("device,animal,start\na,Daisy,2023-01-01\n")
    for _ in range(2):
        feed.poll()
    assert {name for name, *_ in farm.fixes()} == {"Daisy"}


def watching(farm, folder, **more):
    feed = FolderFeed(settings.FolderSettings(population="test", path=folder, **more), *farm.into)
    with suppress(RemoteError):
        feed.poll()
    return feed


def test_a_refused_file_is_reported_and_tried_again_only_under_other_settings(farm, tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.csv").write_text("animal,time,lon,lat\na,03/04/2024 06:00,1,57\n")
    reads, read_apart = [], folder_feed.read_apart
    monkeypatch.setattr(folder_feed, "read_apart", lambda *given: reads.append(given) or read_apart(*given))
    for _ in range(2):
        with pytest.raises(RemoteError, match=r"refused 1 file, a\.csv"):
            watching(farm, folder).poll()
    assert (len(reads), "say which with date_order dmy" in farm.reasons()[0]) == (1, True)
    assert watching(farm, folder, date_order="dmy").poll() == 5
    assert farm.fixes() == [("a", "2024-04-03T06:00:00Z", 57)]
    watching(farm, folder, date_order="mdy").poll()
    assert len(reads) == 2


def test_a_file_that_kills_its_reader_does_so_once(farm, tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.xlsx").write_text("")
    deaths = []
    monkeypatch.setattr(reader_process, "_run", lambda config: deaths.append(config) or -6)
    for _ in range(2):
        with pytest.raises(RemoteError, match="refused 1 file"):
            watching(farm, folder).poll()
    assert (len(deaths), "stopped its reader" in farm.reasons()[0]) == (1, True)


def test_a_folder_that_does_not_answer_is_reported(farm, tmp_path, monkeypatch):
    back = threading.Event()
    monkeypatch.setattr(folder_feed, "LONGEST_LISTING_S", 0.01)
    monkeypatch.setattr(folder_feed, "_is_data", lambda path: back.wait() and False)
    with pytest.raises(RemoteError, match="has not answered"):
        watching(farm, tmp_path).poll()
    back.set()
