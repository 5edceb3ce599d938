"""`ethostream serve` as a process, with a store of its own."""

import json
import os
import re
import secrets
import subprocess
from pathlib import Path

import httpx

from ethostream.services.base import clock
from ethostream.services.base.formats import to_json_lines
from ethostream.services.profiles import load_profile
from ethostream.services.results.records import record_frame
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.store.database import Store
from tests.support.broker import free_ports, wait_until
from tests.support.command import ETHOSTREAM, contents, succeeds


def as_items(stream, rows, names):
    return [json.loads(line) for line in to_json_lines(record_frame(RECORD_STREAMS[stream], rows, names))]


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Process:
    def __init__(self, words, environment, log):
        self.command, self.environment, self.log = [ETHOSTREAM, *map(str, words)], environment, log
        self.start()

    def start(self):
        # Through a pipe, so that a limit on the size of the process's files does not cut its log.
        self.process = subprocess.Popen(self.command, env=self.environment, stderr=subprocess.PIPE)
        with self.log.open("a") as log:
            self.copier = subprocess.Popen(["cat"], stdin=self.process.stderr, stdout=log)
        self.process.stderr.close()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            status = self.process.wait(60)
            self.copier.wait(60)
            return status
        finally:
            self.kill()


class Service:
    def __init__(self, folder, partitions=1, store_url=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.processes, (self.port,) = folder, [], free_ports(1)
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / "log"
        self.store = Store(store_url or f"sqlite:///{folder}/store.db", partitions=partitions)
        self.prefix = f"test-{secrets.token_hex(4)}"
        own = {"STORE": self.store.url, "URL": self.url, "TOPIC_PREFIX": self.prefix, "TOKEN": self.token("admin")}
        self.environment = os.environ | {f"ETHOSTREAM_{name}": value for name, value in own.items()}
        self.client = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {own['TOKEN']}"}, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self.processes:
            process.stop()

    def spawn(self, *words, **variables):
        self.processes.append(Process(words, self.environment | variables, self.log))
        return self.processes[-1]

    def start(self, *options):
        self.server = self.spawn("serve", "--port", self.port, *options)
        self.wait_for_start()
        return self

    def wait_for_start(self):
        def answers():
            assert self.server.process.poll() is None, self.log.read_text()
            try:
                return self.client.get("/health", timeout=2).status_code
            except httpx.TransportError:
                return False

        wait_until(answers, "the service to start", 300)

    def command(self, *words):
        return succeeds(*words, env=self.environment)

    def token(self, role, population=None):
        with self.store.writing() as db:
            return db.tokens.add(role, db.population_ids().get(population), "", clock.now())

    def population(self, name=None, profile="cattle"):
        name = name or f"herd-{secrets.token_hex(4)}"
        with self.store.writing() as db:
            db.add_population(name, load_profile(profile).model_dump_json())
        return Population(self, name)

    def settle(self, **patience):
        wait_until(
            lambda: self.client.get("/api/v1/status").json().get("backlog") == 0, "the backlog to clear", **patience
        )


class Population:
    def __init__(self, service, name):
        self.service, self.name, self.root = service, name, f"/api/v1/populations/{name}"

    def request(self, method, path, body=None, status=200, **options):
        response = self.service.client.request(method, f"{self.root}/{path}", json=body, **options)
        assert response.status_code == status, response.text
        return response

    def post(self, path, body=None, status=200, **options):
        return self.request("POST", path, body, status, **options)

    def get(self, path, **query):
        """All pages, once all that was sent has been worked through."""
        self.service.settle()
        page = self.request("GET", path, params=query).json()
        items = page["items"]
        while page["next"]:
            page = self.service.client.get(page["next"]).json()
            items += page["items"]
        return items

    def export(self, *options):
        self.service.settle()
        folder = self.service.folder / f"export-{secrets.token_hex(4)}"
        self.service.command("export", self.name, "--out", folder, *options)
        # Patterns' ids depend on what was found before.
        ids = {"patterns.geojson": rb'"pattern": \d+', "pattern_stays.csv": rb"(?m)^\d+"}
        return {name: re.sub(ids[name], b"", data) if name in ids else data for name, data in contents(folder).items()}
