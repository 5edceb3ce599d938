"""Polls one Movebank study. The first poll brings its whole history."""

import csv
import hashlib
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from http.cookiejar import CookieJar
from itertools import islice
from typing import IO

from pydantic import TypeAdapter, ValidationError

from ethostream.models.parameters import HOUR, SECOND
from ethostream.services.base import clock, http
from ethostream.services.base.errors import RemoteError
from ethostream.services.base.strict import Device, Name, Strict, same_case_for_euis
from ethostream.services.base.wording import counted
from ethostream.services.feeds.feed import PROBE_S, Feed
from ethostream.services.feeds.settings import MovebankSettings
from ethostream.services.inputs.files.blocks import including_ends
from ethostream.services.inputs.files.common_columns import HIDDEN
from ethostream.services.inputs.records.arrivals import Arrivals, describe
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.core.validation import HAS_NUL, LONGEST_ATTRIBUTE, LONGEST_NAME
from ethostream.streams.store.write_locks import WriteLock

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
LONGEST_DOWNLOAD_S, LONGEST_WAIT_S = 5400, 900
TAG_OWNERS, TAG = "Movebank", "tag "
"""The feed under which each tag's name has a cursor, with the first study of the population that used it."""
HIDDEN_FIX = "hidden "
"""Before a fix's key, the cursor that counts how often it has been hidden or shown again since it was brought."""

Fix = dict[str, str | None]

# Movebank allows one request at a time from an address.
_one_at_a_time = threading.Lock()
_NAME, _DEVICE = TypeAdapter(Name, config=Strict.model_config), TypeAdapter(Device, config=Strict.model_config)


class MovebankFeed(Feed):
    def __init__(self, settings: MovebankSettings, gateway: Gateway, population: int) -> None:
        super().__init__(settings.name, gateway, population)
        self.settings, self.cookies = settings, CookieJar()

    def poll(self) -> float:
        refused = Arrivals(self.name)
        animals, tags = self._named("individual", _NAME, refused), self._named("tag", _DEVICE, refused)
        devices = self._claim({row["name"] for row in tags.values()})
        deployments = self._deployments(animals, {key: devices[row["name"]] for key, row in tags.items()}, refused)
        self._store(animals.values(), deployments, refused)
        self.accept(refused.submission())
        for sensor in SENSORS:
            self._copy_events(sensor, devices, set(deployments))
        return self.settings.every / SECOND

    def probe(self) -> str:
        animals = sum(1 for _ in self._table("individual", "id", PROBE_S))
        return f"Movebank gives this account the study's {counted(animals, 'animal')}."

    def _named(self, entity: str, kind: TypeAdapter[str], refused: Arrivals) -> dict[str, dict[str, str]]:
        """Return by id the individuals or tags whose identifiers we can use, each with that as its `name`."""
        found = {}
        for row in (row for row in self._table(entity, "id") if row.get("local_identifier")):
            try:
                found[row["id"]] = row | {"name": kind.validate_python(row["local_identifier"])}
            except ValidationError as error:
                refused.reject(describe({**error.errors()[0], "loc": [entity]}), {f"{entity}_id": row["id"]})
        return found

    def _claim(self, tags: set[str]) -> dict[str, str]:
        """Return each tag's device. A tag's name is unique only within its study, so a later study adds its number."""
        study = self.settings.study
        with self.handle.writing() as population:
            owners = population.feeds.positions(TAG_OWNERS, TAG)
            for tag in tags - owners.keys():
                population.feeds.set_position(TAG_OWNERS, TAG + tag, study)
        suffix = f" (study {study})"
        return {
            tag: tag if owners.get(tag, study) == study else tag[: LONGEST_NAME - len(suffix)] + suffix for tag in tags
        }

    def _deployments(
        self, animals: Mapping[str, Mapping[str, str]], devices: Mapping[str, str], refused: Arrivals
    ) -> dict[str, set[Deployment]]:
        """Return the study's deployments by device."""
        found, asked = [], "individual_id,tag_id,deploy_on_timestamp,deploy_off_timestamp"
        for row in self._table("deployment", "tag_id", attributes=asked):
            if (device := devices.get(row["tag_id"])) and (animal := animals.get(row["individual_id"])):
                on, off = row["deploy_on_timestamp"], row["deploy_off_timestamp"]
                try:
                    extent = clock.parse_time(on) if on else EARLIEST, clock.parse_time(off) if off else LATEST
                except ValueError as error:
                    refused.reject(
                        f"the start or end of its deployment {error}", {"device": device, "on": on, "off": off}
                    )
                else:
                    found.append(Deployment(device, animal["name"], *extent))
        return _by_device(including_ends(found))

    def _store(
        self, animals: Iterable[Mapping[str, str]], deployments: Mapping[str, set[Deployment]], refused: Arrivals
    ) -> None:
        with self.handle.writing() as population:
            for animal in animals:
                known = {"species": animal.get("taxon_canonical_name"), "sex": animal.get("sex")}
                described = {name: text for name, text in known.items() if text}
                if any("\0" in text or len(text) > LONGEST_ATTRIBUTE for text in described.values()):
                    reason = f"its taxon or sex {HAS_NUL}, or over {LONGEST_ATTRIBUTE:,} characters"
                    refused.reject(reason, {"animal": animal["name"]})
                    described = {}
                population.animals.describe([(animal["name"], described)])
            stored = _by_device(population.deployments.all())
            for device, new in deployments.items():
                if (old := stored.get(device, set())) == new:
                    continue
                try:
                    with population.savepoint():
                        for outdated in old - new:
                            population.deployments.remove(outdated)
                        population.deployments.add(list(new - old))
                except ConflictError as error:
                    refused.reject(f'its deployments are refused: "{error}"', {"tag": device})

    def _copy_events(self, sensor: int, devices: Mapping[str, str], deployed: set[str]) -> None:
        started, polled = clock.now(), self.recall_time(f"sensor {sensor}")
        # By when a row was added or changed, not by its fix time, or late fixes would be missed.
        query = {"update_ts_start": _moment(polled - OVERLAP)} if polled else {}
        fixes, changes, newly_hidden = self._events(sensor, devices, **query), self.recall_all(HIDDEN_FIX), []
        while block := list(islice(fixes, ROWS_A_LOAD)):
            arrivals, shown = Arrivals(self.name, live=False), []
            for fix in block:
                if fix["visible"] == "false":
                    arrivals.reject(HIDDEN, fix)
                    newly_hidden += [fix] if polled and fix["lat"] and not changes.get(_key(fix), 0) % 2 else []
                elif not fix["animal"] and fix["device"] not in deployed:
                    arrivals.reject("Movebank gives it to no animal", fix)
                else:
                    shown.append(fix)
            self._send(arrivals, shown, changes, hidden=False)
        hidden = self._without_visible_copies(sensor, devices, newly_hidden)
        self._send(Arrivals(self.name, live=False), hidden, changes, hidden=True)
        self.remember(f"sensor {sensor}", started)

    def _send(self, arrivals: Arrivals, fixes: Iterable[Fix], changes: dict[str, int], hidden: bool) -> None:
        """Store fixes. One that is hidden or shown again goes as a higher revision, which replaces the stored one."""
        changed = {}
        for fix in fixes:
            revision = changes.get(_key(fix), 0) if changes else 0
            if revision % 2 != hidden:
                revision = changed[_key(fix)] = revision + 1
            arrivals.add(FIXES, fix, revision=revision, superseded=hidden)
        self.accept(arrivals.submission())
        if changed:
            with self.handle.writing(WriteLock.BESIDE_LANES) as population:
                for key, revision in changed.items():
                    population.feeds.set_position(self.name, HIDDEN_FIX + key, revision)
            changes |= changed

    def _without_visible_copies(self, sensor: int, devices: Mapping[str, str], hidden: list[Fix]) -> list[Fix]:
        """Leave out the fixes that the study has twice and still shows once, since we hold those as one."""
        by_key, times = {_key(fix): fix for fix in hidden}, []
        for fix in hidden:
            with suppress(ValueError):
                times.append(clock.parse_time(fix["time"]))
        span = {"timestamp_start": _moment(min(times)), "timestamp_end": _moment(max(times) + SECOND)} if times else {}
        for fix in self._events(sensor, devices, **span) if span else ():
            if fix["visible"] != "false":
                by_key.pop(_key(fix), None)
        return list(by_key.values())

    def _events(self, sensor: int, devices: Mapping[str, str], **query: str) -> Iterator[Fix]:
        columns = SENSORS[sensor]
        query |= {"sensor_type_id": str(sensor), "attributes": ",".join(columns.values())}
        for row in self._table("event", "timestamp", **query):
            fix = {ours: row.get(theirs) or None for ours, theirs in columns.items()}
            yield fix | {"device": devices.get(same_case_for_euis((fix["device"] or "").strip()), fix["device"])}

    def _table(
        self, entity: str, needed: str, within_s: float | None = None, /, **query: str
    ) -> Iterator[dict[str, str]]:
        query |= {"entity_type": entity, "study_id": str(self.settings.study)}
        # It is spooled to disk, so that a broken transfer gives no half row, and a slow store holds no request open.
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as file:
            if not _one_at_a_time.acquire(timeout=within_s or LONGEST_WAIT_S):
                raise RemoteError("another study is still being downloaded, and Movebank allows one at a time")
            try:
                self._download(
                    query, file, within_s or (LONGEST_DOWNLOAD_S if entity == "event" else http.USUAL_LIMIT_S)
                )
            finally:
                _one_at_a_time.release()
            file.seek(0)
            table = csv.DictReader(file)
            if needed not in (table.fieldnames or ()):
                raise RemoteError(f"Movebank gave no table of {entity}s: this account may lack access to the study")
            yield from table

    def _download(self, query: dict[str, str], file: IO[str], within_s: float) -> None:
        credentials = self.settings.username, self.settings.password.get_secret_value()
        with http.client(within_s=within_s, auth=credentials, cookies=self.cookies) as client:
            while True:
                with client.stream("GET", self.settings.url, params=query) as response:
                    if http.check(response).headers.get("accept-license") != "true":
                        file.writelines(response.iter_text())
                        return
                    if not self.settings.accept_licence or "license-md5" in query:
                        raise RemoteError("the study has licence terms: read them on Movebank, then set accept_licence")
                    query["license-md5"] = hashlib.md5(response.read(), usedforsecurity=False).hexdigest()


def _moment(time: int) -> str:
    return clock.to_datetime(time).strftime("%Y%m%d%H%M%S000")


def _key(fix: Fix) -> str:
    return str(key_of(ascii([fix[name] for name in ("device", "time", "lon", "lat")])))


def _by_device(deployments: Iterable[Deployment]) -> dict[str, set[Deployment]]:
    found: dict[str, set[Deployment]] = {}
    for each in deployments:
        found.setdefault(each.device, set()).add(each)
    return found
