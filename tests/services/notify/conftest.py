import pytest

from ethostream.services.base import clock
from ethostream.services.populations import zones
from ethostream.services.profiles import load_profile
from ethostream.streams.core.rows import EARLIEST
from tests.support.notifying import COWS, Night, Phone
from tests.support.tracks import changed
from tests.support.web import local_server
from tests.support.zones import paddock


@pytest.fixture
def phone():
    phone = Phone()
    with local_server(phone) as phone.url:
        yield phone


@pytest.fixture
def night(tmp_path, phone, monkeypatch):
    """A farm in Madrid, an hour ahead of UTC. Its first day is a Monday."""
    profile = changed(
        load_profile("cattle"), time_zone="Europe/Madrid", classifier=None, tracker=None, spots=None, patterns=None
    )
    night = Night(tmp_path / "store", profile, [*COWS, *"abc"]).change(zones.add, [paddock()], EARLIEST)
    night.url = phone.url
    night.tell()
    monkeypatch.setattr(clock, "now", lambda: night.now + night.ahead)
    return night
