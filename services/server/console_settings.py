"""Feeds and receivers that are set in the console. They are checked by the files' models, and allowed less."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, SecretStr

from ethostream.services.base.errors import InputError
from ethostream.services.base.settings_files import validated
from ethostream.services.feeds.settings import AnyFeed, ArgosSettings, KafkaSettings, MovebankSettings, MqttSettings
from ethostream.services.notify import channels
from ethostream.services.notify.settings import Receiver

Connection = AnyFeed | Receiver
Values = dict[str, Any]

MODELS: dict[str, type[Connection]] = {
    "mqtt": MqttSettings,
    "kafka": KafkaSettings,
    "movebank": MovebankSettings,
    "argos": ArgosSettings,
    "receiver": Receiver,
}
DESTINATIONS = ("host", "port", "tls", "servers", "security.tls", "url", "token_url", "earthranger", "webhook")
"""The settings that say where a secret is sent, and how safely."""
ON_THIS_MACHINE = re.compile(r"(?i)(^|[\s,])(dbus|gio|glib|gnome|kde|macosx|qt|syslog|windows)://")
NAMES_A_FILE = re.compile(r"(?i)[?&;](template|store|pgp\w*|\w*file|\w*%\w*)=")


def checked(kind: str, given: Values, stored: Values | None = None) -> tuple[Connection, Values]:
    """Check what an admin has sent, and give it with the values to store. A `stored` secret that is left out stays."""
    values = dict(_flattened(given))
    for name, value in values.items():
        if name.endswith(("_file", ".env")) and value is not None:
            raise InputError(f"{name}: files and the environment can be named only in the service's own files")
        if not all(str(each).isprintable() for each in (value if isinstance(value, list) else [value])):
            raise InputError(f"{name} holds a line break or another character that cannot be printed")
    if stored:
        values = _kept_secrets(validated(MODELS[kind], stored), dict(_flattened(stored)), values) | values
    whole = _nested({name: value for name, value in values.items() if value is not None})
    settings = validated(MODELS[kind], whole)
    if isinstance(settings, Receiver):
        address = settings.apprise.get_secret_value() if settings.apprise else ""
        if ON_THIS_MACHINE.search(address) or NAMES_A_FILE.search(address):
            raise InputError("an address that uses this machine's files or desktop can be only in the receivers file")
        channels.check(settings)
    return settings, whole


def without_secrets(settings: Connection) -> Values:
    """The keys that are set, and the names of the `secrets` that they hold."""
    secrets = _secrets_of(settings)
    values = {
        name: value
        for name, value in _flattened(settings.model_dump(mode="json", exclude_unset=True))
        if name not in secrets
    }
    return {"values": _nested(values), "secrets": secrets}


def _kept_secrets(old: Connection, stored: Values, given: Values) -> Values:
    """The secrets that are not given anew. If they could follow a new address, they could be read there."""
    kept = {name: stored[name] for name in _secrets_of(old) if name not in given}
    if not kept:
        return kept
    new = validated(type(old), _nested({name: value for name, value in (kept | given).items() if value is not None}))
    before, after = (dict(_flattened(each.model_dump())) for each in (old, new))
    if moved := [name for name in DESTINATIONS if before.get(name) != after.get(name)]:
        raise InputError(f"with a new {moved[0]}, give the {' and the '.join(kept)} again")
    return kept


def _secrets_of(settings: BaseModel) -> list[str]:
    return [name for name, value in _flattened(settings.model_dump()) if isinstance(value, SecretStr)]


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        yield from _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def _nested(values: Values) -> Values:
    nested: Values = {}
    for name, value in values.items():
        table, dot, key = name.partition(".")
        if dot and isinstance(nested.setdefault(table, {}), dict):
            nested[table][key] = value
        else:
            nested[name] = value
    return nested
