"""Subscribes to a LoRaWAN server's uplinks. The connection goes outwards, so the farm needs no open port."""

import queue
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from ethostream.services.base.errors import InputError, RemoteError
from ethostream.services.feeds.feed import PROBE_S, Feed
from ethostream.services.feeds.settings import MqttSettings
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.inputs.webhooks import lorawan
from ethostream.services.inputs.webhooks.payloads import PayloadFormat
from ethostream.streams.core.rows import key_of

SERVERS = {
    "things-stack": ("v3/{}/devices/+/up", lorawan.things_stack),
    "chirpstack": ("application/{}/device/+/event/up", lorawan.chirpstack),
}
MOST_HELD_MESSAGES, MESSAGES_A_LOAD = 100_000, 1000
LONGEST_SUBSCRIBING_S = 60
UNREACHED = "the server cannot be reached, or trusted"
AT_MOST_ONCE = (
    "uplinks are stored, but come at QoS 0, so those sent while this service is down will be lost; "
    "set qos=1 under [integration.mqtt] in chirpstack.toml"
)


class MqttFeed(Feed):
    def __init__(
        self, settings: MqttSettings, trackers: Sequence[PayloadFormat], gateway: Gateway, population: int
    ) -> None:
        super().__init__(settings.name, gateway, population)
        topic, translate = SERVERS[settings.server]
        self.topic, self.translate = topic.format(settings.application), partial(translate, trackers)
        self.inbox: queue.Queue[MQTTMessage] = queue.Queue(MOST_HELD_MESSAGES)
        self.unstored: list[MQTTMessage] = []
        self.problem: str | None = "it is not connected yet"

        self.awaits_topic_since: float | None = None
        self.is_chirpstack, self.loses_messages = settings.server == "chirpstack", False

        identity = settings.client_id or self._lasting_identity()
        self.client = Client(CallbackAPIVersion.VERSION2, identity, clean_session=False, manual_ack=True)
        _secure(self.client, settings)
        self.client.on_connect, self.client.on_subscribe = self._on_connect, self._on_subscribe
        self.client.on_connect_fail = lambda *_: setattr(self, "problem", UNREACHED)
        self.client.on_disconnect = lambda *_: setattr(self, "problem", self.problem or "the connection was lost")
        self.client.on_message = lambda _client, _data, message: self.inbox.put(message)
        self.client.reconnect_delay_set(1, 30)
        self.client.connect_async(settings.host, settings.port)
        self.client.loop_start()

    def _lasting_identity(self) -> str:
        """Return the client id, under which a server keeps messages. It is stored, as a host's name may not last."""
        cursor = f"client for {self.topic}"
        if (key := self.recall(cursor)) is None:
            # Earlier releases made it so at each start, and their sessions go on.
            key = key_of(f"{socket.gethostname()} {self.gateway.store.url} {self.handle.id} {self.topic}")
            self.remember(cursor, key)
        return f"etho{key:x}"

    def poll(self) -> float:
        """A message is acknowledged once it is stored, and held until then."""
        with suppress(queue.Empty):
            while len(self.unstored) < MESSAGES_A_LOAD:
                self.unstored.append(self.inbox.get(block=not self.unstored, timeout=0.5))
        arrivals = Arrivals(self.name)
        for message in self.unstored:
            arrivals.add_message(self.translate, bytes(message.payload))
        self.accept(arrivals.submission())
        stored, self.unstored = self.unstored, []
        for message in stored:
            self.client.ack(message.mid, message.qos)
            self.loses_messages = self.is_chirpstack and message.qos == 0
        self._end_a_wait_for_the_topic()
        if self.problem and not stored:
            raise RemoteError(self.problem, retry_after_s=0.5)
        if self.loses_messages:
            raise RemoteError(AT_MOST_ONCE, retry_after_s=0.001)
        return 0

    def _end_a_wait_for_the_topic(self) -> None:
        """Ask again if the subscription is not answered. The client itself ends a connection that falls silent."""
        if (since := self.awaits_topic_since) is not None and time.monotonic() - since > LONGEST_SUBSCRIBING_S:
            self._subscribe()
            self.problem = f"the server does not answer the subscription to {self.topic}"

    def _subscribe(self) -> None:
        self.awaits_topic_since = time.monotonic()
        self.client.subscribe(self.topic, qos=1)

    def close(self) -> None:
        self.client.disconnect()
        # The Things Stack sends nothing twice, so what is in hand must be stored now.
        while self.unstored or not self.inbox.empty():
            with suppress(RemoteError):
                self.poll()

    def _on_connect(self, client: Client, data: object, flags: object, reason: ReasonCode, _: object) -> None:
        if reason.is_failure:
            self.problem = f"the server refused the connection: {reason}"
        else:
            self._subscribe()

    def _on_subscribe(self, client: Client, data: object, mid: int, reasons: list[ReasonCode], _: object) -> None:
        self.awaits_topic_since = None
        self.problem = f"the server refused the topic {self.topic}" if reasons[0].is_failure else None


def probe(settings: MqttSettings) -> str:
    """Connect and subscribe in a session of its own, which takes no message from the feed's."""
    topic, outcomes = SERVERS[settings.server][0].format(settings.application), queue.Queue[str | None]()
    client = Client(CallbackAPIVersion.VERSION2)
    _secure(client, settings)

    def connected(client: Client, data: object, flags: object, reason: ReasonCode, _: object) -> None:
        if reason.is_failure:
            outcomes.put(f"the server refused the connection: {reason}")
        else:
            client.subscribe(topic)

    def subscribed(client: Client, data: object, mid: int, reasons: list[ReasonCode], _: object) -> None:
        outcomes.put(f"the server refused the topic {topic}" if reasons[0].is_failure else None)

    client.on_connect, client.on_subscribe = connected, subscribed
    client.on_disconnect = lambda *_: outcomes.put("the server ended the connection; it may want TLS")
    try:
        client.connect(settings.host, settings.port)
        client.loop_start()
        problem = outcomes.get(timeout=PROBE_S)
    except (OSError, ValueError, queue.Empty):
        problem = UNREACHED
    finally:
        client.disconnect()
        client.loop_stop()
    if problem:
        raise RemoteError(problem)
    return "The server has accepted the connection and the subscription."


def _secure(client: Client, settings: MqttSettings) -> None:
    if settings.password or settings.username:
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(settings.username or settings.application, password)
    if not settings.tls:
        return
    files = [str(path) if path else None for path in (settings.ca_file, settings.cert_file, settings.key_file)]
    try:
        # With no password given, OpenSSL would wait for one at the terminal.
        client.tls_set(files[0], files[1], files[2], keyfile_password="")
    except OSError as error:
        given = ", ".join(filter(None, files))
        raise InputError(f"{settings.name}: {given} must be PEM files, and a key have no password: {error}") from None
