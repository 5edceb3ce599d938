"""Polls one Movebank study. The first poll brings its whole history."""

import csv
import hashlib
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import httpx

from ethostream.models.parameters import HOUR, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.feeds.feed import Feed
from ethostream.services.feeds.settings import MovebankSettings
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST

COMMON = {
    "animal": "individual_local_identifier",
    "device": "tag_local_identifier",
    "time": "timestamp",
    "lon": "location_long",
    "lat": "location_lat",
    "visible": "visible",
}
GPS, ARGOS_DOPPLER = 653, 82798
SENSORS = {
    GPS: COMMON | {"hdop": "gps_hdop", "accuracy_m": "location_error_numerical", "satellites": "gps_satellite_count"},
    ARGOS_DOPPLER: COMMON
    | {
        "argos_class": "argos_lc",
        "semi_major_m": "argos_semi_major",
        "semi_minor_m": "argos_semi_minor",
        "orientation_deg": "argos_orientation",
    },
}
OVERLAP = HOUR
ROWS_A_LOAD = 5000

# Movebank allows one request at a time from an address.
_one_at_a_time = threading.Lock()


class MovebankFeed(Feed):
    def __init__(self, settings: MovebankSettings, gateway: Gateway, population: int) -> None:
        super().__init__(f"Movebank study {settings.study}", gateway, population)
        self.settings = settings

    def poll(self) -> float:
        credentials = self.settings.username, self.settings.password.get_secret_value()
        with _one_at_a_time, http.client(auth=credentials) as client:
            deployed = self._copy_deployments(client)
            for sensor in SENSORS:
                self._copy_events(client, sensor, deployed)
        return self.settings.every / SECOND

    def _copy_deployments(self, client: httpx.Client) -> set[str]:
        """Gives the tags that have any."""
        animals = {row["id"]: row for row in self._table(client, "individual", "id") if row.get("local_identifier")}
        tags = {row["id"]: row.get("local_identifier") for row in self._table(client, "tag", "id")}
        asked = "individual_id,tag_id,deploy_on_timestamp,deploy_off_timestamp"
        by_tag: dict[str, list[Deployment]] = {}
        for row in self._table(client, "deployment", "tag_id", attributes=asked):
            if (tag := tags.get(row["tag_id"])) and (animal := animals.get(row["individual_id"])):
                on, off = row["deploy_on_timestamp"], row["deploy_off_timestamp"]
                extent = clock.parse_time(on) if on else EARLIEST, clock.parse_time(off) if off else LATEST
                by_tag.setdefault(tag, []).append(Deployment(tag, animal["local_identifier"], *extent))

        refused = Arrivals(self.name)
        with self.handle.writing() as population:
            for animal in animals.values():
                known = {"species": animal.get("taxon_canonical_name"), "sex": animal.get("sex")}
                described = {name: value for name, value in known.items() if value}
                population.animals.describe(animal["local_identifier"], described)
            stored = defaultdict(set)
            for each in population.deployments.all():
                stored[each.device].add(each)
            for tag, deployments in by_tag.items():
                old = stored[tag]
                if old == set(deployments):
                    continue
                try:
                    with population.savepoint():
                        for outdated in old - set(deployments):
                            population.deployments.remove(outdated)
                        population.deployments.add(list(set(deployments) - old))
                except ConflictError as error:
                    refused.reject(f'its deployments are refused: "{error}"', {"tag": tag})
        self.accept(refused.submission())
        return set(by_tag)

    def _copy_events(self, client: httpx.Client, sensor: int, deployed: set[str]) -> None:
        started, columns = clock.now(), SENSORS[sensor]
        query = {"sensor_type_id": str(sensor), "attributes": ",".join(columns.values())}
        # By when a row was added or changed, not by its fix time, or late fixes would be missed.
        if polled := self.recall(f"sensor {sensor}"):
            query["update_ts_start"] = clock.to_datetime(polled - OVERLAP).strftime("%Y%m%d%H%M%S000")
        rows = self._table(client, "event", "timestamp", **query)
        while block := list(islice(rows, ROWS_A_LOAD)):
            arrivals = Arrivals(self.name, live=False)
            for row in block:
                fix = {ours: row.get(theirs) or None for ours, theirs in columns.items()}
                if fix["visible"] == "false":
                    arrivals.reject("Movebank marks it as an outlier (visible is false)", fix)
                elif not fix["animal"] and fix["device"] not in deployed:
                    arrivals.reject("Movebank gives it to no animal", fix)
                else:
                    arrivals.add(FIXES, fix)
            self.accept(arrivals.submission())
        self.remember(f"sensor {sensor}", started)

    def _table(self, client: httpx.Client, entity: str, needed: str, **query: str) -> Iterator[dict[str, str]]:
        query |= {"entity_type": entity, "study_id": str(self.settings.study)}
        # It is spooled to disk, so that a broken transfer gives no half row, and a slow store holds no request open.
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as file:
            while True:
                with client.stream("GET", self.settings.url, params=query) as response:
                    if http.check(response).headers.get("accept-license") != "true":
                        file.writelines(response.iter_text())
                        break
                    if not self.settings.accept_licence or "license-md5" in query:
                        raise RemoteError("the study has licence terms: read them on Movebank, then set accept_licence")
                    query["license-md5"] = hashlib.md5(response.read(), usedforsecurity=False).hexdigest()
            file.seek(0)
            table = csv.DictReader(file)
            if needed not in (table.fieldnames or ()):
                raise RemoteError(f"Movebank gave no table of {entity}s: this account may lack access to the study")
            yield from table
