"""The README's commands, as a user types them in a clone of the last commit."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.broker import free_ports, wait_until
from tests.support.command import read_csv, succeeds
from tests.support.examples import code_blocks

pytestmark = pytest.mark.install

# Another service may have the usual port. The shell stays until the service has stopped.
SHELL_SETUP = """
set -e
ethostream() { if [ "$1" = serve ]; then exec ethostream "$@" --port "$PORT"; fi; command ethostream "$@"; }
trap 'for job in $(jobs -p); do kill "$job"; done; wait' EXIT
"""


@pytest.fixture
def commands(clone):
    blocks = code_blocks(clone / "README.md", "sh")
    return [line.split("  #")[0].strip() for block in blocks for line in block.splitlines() if line]


@contextmanager
def shell(script, folder, environment, log):
    """A shell that runs the script. All that it has started ends with it."""
    with log.open("w") as output:
        options = {"cwd": folder, "env": environment, "stdout": output, "stderr": output, "start_new_session": True}
        process = subprocess.Popen(["bash", "-c", script], **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_its_commands_analyse_files_and_serve_a_herd(commands, clone, user_environment, tmp_path):
    simulate = ("simulate", "cattle", "--animals", 4, "--days", 1, "--out", tmp_path / "herd")
    succeeds(*simulate, command=clone / ".venv/bin/ethostream", env=user_environment)
    for name in ("fixes.csv", "labels.csv"):
        shutil.copy(tmp_path / "herd" / name, clone)
    (port,), log = free_ports(1), tmp_path / "log"
    environment = user_environment | {"PORT": str(port), "ETHOSTREAM_URL": f"http://127.0.0.1:{port}"}
    script = SHELL_SETUP + "\n".join(line for line in commands if not line.startswith("make "))
    with shell(script, clone, environment, log) as process:
        assert process.wait(600) == 0, log.read_text()

    fixes = len(read_csv(clone / "fixes.csv"))
    assert len(read_csv(clone / "results/positions.csv")) == fixes
    assert f"{fixes:,} records accepted" in log.read_text()
    assert (clone / "hill-farm/report.html").is_file()


def test_its_demo_prints_a_link_that_signs_in(commands, clone, user_environment, tmp_path):
    (demo,), log = [line for line in commands if line.startswith("make demo")], tmp_path / "log"

    def link():
        assert process.poll() is None, log.read_text()
        return re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\w+)\n", log.read_text())

    with shell(demo, clone, user_environment | {"TMPDIR": str(tmp_path)}, log) as process:
        wait_until(link, "the demo's link", 600)
        address, token = link().groups()
        with httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60) as client:
            assert client.get("/api/v1/session").json()["populations"]
            for path in ("/", "/static/live/main.js", "/leaflet/leaflet.js"):
                assert client.get(path).status_code == 200


def test_its_make_targets_exist(commands, clone, user_environment):
    """Those that run the tests cannot be run from one."""
    for line in commands:
        if line.startswith("make "):
            subprocess.run([*line.split(), "--dry-run"], cwd=clone, env=user_environment, check=True)
