"""Runs the demo: a service with a temporary store, which is removed at the end."""

import signal
import socket
from collections.abc import Callable
from functools import partial

from numpy.random import default_rng

from ethostream.models.parameters import HOUR
from ethostream.services.api.app import serve
from ethostream.services.base import clock
from ethostream.services.base.choices import Role
from ethostream.services.base.temporary_store import temporary_store
from ethostream.services.demo.farm import farm
from ethostream.services.demo.player import Player
from ethostream.services.demo.scene import LENGTH
from ethostream.services.demo.wildlife import geese, seals
from ethostream.services.feeds.settings import Feeds
from ethostream.services.inputs.records.gateway import Gateway
from ethostream.services.notify.settings import Receivers
from ethostream.services.server.periodic_tasks import PeriodicTask
from ethostream.services.server.service import Service
from ethostream.services.server.warmup import warm_up
from ethostream.streams.core.samples import CELL

SEED, SENDS_EVERY_S, MOST_WAITING = 0, 1.0, 20_000


def show(listener: socket.socket, say: Callable[[str], None]) -> None:
    say("Loading the numerical kernels. The first time they are compiled, which takes about a minute.")
    warm_up()
    say("Simulating cattle, seals and geese, and working through their past.")
    now = clock.now() // CELL * CELL
    scenes = [farm(default_rng(SEED), now), seals(default_rng(SEED)), geese(default_rng(SEED))]
    with temporary_store(prefix="ethostream-demo-") as store:
        player = Player(store, scenes, now)
        player.work_through_the_past()
        service = Service(store, Feeds(), Receivers(), None, MOST_WAITING, learning=True)
        service.tasks.append(PeriodicTask("simulated tags", partial(_play, player, service.gateway)))
        with store.writing() as db:
            token = db.tokens.add(Role.ADMIN, None, "demo", now)
        say(f"\nOpen http://127.0.0.1:{listener.getsockname()[1]}/#token={token}\n")
        say(f"Every animal is simulated. It runs for {LENGTH // HOUR} hours or until Ctrl-C, and keeps nothing.")
        serve(service, listener)


def _play(player: Player, gateway: Gateway) -> float:
    player.send_what_is_due(gateway)
    if player.over:
        signal.raise_signal(signal.SIGTERM)
    return SENDS_EVERY_S
