import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ethostream.streams.store import write_buffer
from tests.support.broker import Broker, need
from tests.support.postgres import Postgres
from tests.support.service import Service

ROOT = Path(__file__).parents[1]
REAL_TRACKS = ROOT.parent / "shared" / "data"
HEAVY_FIXTURES = {"broker", "browser", "postgres", "real_tracks", "service"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only tests that start no process and are not marked slow")


def pytest_configure(config):
    if config.getoption("quick"):
        sys.addaudithook(skip_at_a_new_process)


def skip_at_a_new_process(event, arguments):
    """An audit hook that skips a test when it starts Python or our command, which its fixtures do not always show."""
    # The variable is set only while a test runs, so pytest may still start its own workers.
    starting = event == "subprocess.Popen" and "PYTEST_CURRENT_TEST" in os.environ
    if starting and Path(arguments[0]).parent == Path(sys.executable).parent:
        pytest.skip("it starts a process")


def is_quick(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    on_a_server = HEAVY_FIXTURES.intersection(item.fixturenames) or parameters.get("store_url") == "postgresql"
    return not on_a_server and not item.get_closest_marker("slow")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Applies `--quick`, and keeps the tests that share the broker in one process."""
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)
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


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A clone of the last commit, whose .venv holds what `make demo` installs."""
    folder = tmp_path_factory.mktemp("user") / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    # Most of the installed modules are never imported, so compiling them all would only take time.
    environment = os.environ | {"MAKEFLAGS": "", "PIP_COMPILE": "0"}
    subprocess.run(["make", "product", f"PYTHON={sys.executable}"], cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture(scope="session")
def user_environment(clone):
    """The variables of a user who has activated the clone's .venv, and has no store yet."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ETHOSTREAM_", "MAKE"))}
    return inherited | {
        "PATH": f"{clone / '.venv/bin'}{os.pathsep}{os.environ['PATH']}",
        "ETHOSTREAM_STORE": f"sqlite:///{clone.parent}/store.db",
        # Outside the package, so that the kernels are compiled once however often it is installed.
        "NUMBA_CACHE_DIR": str(clone.parent / "kernels"),
    }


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


@pytest.fixture
def deep_buffers(monkeypatch):
    """Gives a few animals' write buffers the levels that hundreds of thousands would."""
    for name, value in {"FEW_ANIMALS": 1, "FULL_BLOBS": 3, "BITS_A_LEVEL": 1, "ENOUGH_ROWS_AN_ANIMAL": 8}.items():
        monkeypatch.setattr(write_buffer, name, value)
