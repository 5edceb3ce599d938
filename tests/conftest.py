import tempfile
from pathlib import Path

import pytest

from tests.support.broker import Broker, need
from tests.support.postgres import Postgres
from tests.support.service import Service

REAL_TRACKS = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that need the broker share one, so they stay in one process."""
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("broker"))


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    need("a real Kafka broker", "java", "mvn")
    running = Broker(tmp_path_factory.mktemp("kafka"))
    try:
        running.start()
        yield running
    finally:
        running.kill()


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(prefix="ethostream-postgres-") as folder:
        running = Postgres(folder)
        try:
            running.start()
            yield running
        finally:
            running.kill()


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    """Of an empty store, on each database in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def real_tracks():
    if not REAL_TRACKS.is_dir():
        pytest.skip("other people's tracks are not part of the project, and are not beside it")
    return REAL_TRACKS


OWN_TRACKER = """
[[tracker]]
lat = "gps.y"
lon = "gps.x"
time = "at"
battery_mv = "mv"
only_if = { "gps.ok" = true }
"""


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "feeds.toml").write_text(OWN_TRACKER)
    with Service(folder, partitions=2) as running:
        yield running.start("--feeds", folder / "feeds.toml", "--no-learning")


@pytest.fixture
def herd(service):
    return service.population()
