"""`ethostream serve` and `ethostream worker`"""

import logging
import math
import signal
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ethostream.services.base.errors import InputError
from ethostream.services.server.listening import LOOPBACK, USUAL_PORT, listen

app = typer.Typer()

RESTART_PAUSE_S = 2

log = logging.getLogger(__name__)


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = USUAL_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    kafka: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Leave the stages to workers.")] = None,
    feeds: Annotated[Path | None, typer.Option(metavar="FILE", help="What to poll, watch and subscribe to.")] = None,
    receivers: Annotated[Path | None, typer.Option(metavar="FILE", help="Who is told of alerts, and how.")] = None,
    learning: Annotated[bool, typer.Option(help="Make new model versions as data and labels arrive.")] = True,
    most_waiting: Annotated[
        int, typer.Option(min=0, help="Answer 503 while more messages wait for the stages.")
    ] = 20_000,
) -> None:
    """Take records live and answer the API. Without --kafka, run all stages too."""
    from ethostream.services.api.app import serve as answer
    from ethostream.services.base.logs import start_logging
    from ethostream.services.base.settings import open_store
    from ethostream.services.base.settings_files import load_file
    from ethostream.services.feeds.settings import Feeds
    from ethostream.services.notify.settings import Receivers
    from ethostream.services.server.service import Service

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    start_logging()
    settings = load_file(Feeds, feeds) if feeds else Feeds()
    told = load_file(Receivers, receivers) if receivers else Receivers()
    # The port comes first, so that a second start by mistake does not take the stages from the first.
    with listen(host, port) as listener, closing(open_store()) as store:
        log.info("starting on the store %s", store.name)
        answer(Service(store, settings, told, kafka, most_waiting, learning), listener)


@app.command()
def worker(
    kafka: Annotated[str, typer.Option(metavar="HOST:PORT")],
    stages: Annotated[list[str] | None, typer.Argument(metavar="[STAGE...]", help="By default, all.")] = None,
    pulse: Annotated[Path | None, typer.Option(metavar="FILE", help="Touch it every 10 s while all is well.")] = None,
) -> None:
    """Run stages on Kafka, and start them afresh after any failure."""
    from ethostream.services.base.clusters import cluster_of
    from ethostream.services.base.logs import start_logging
    from ethostream.services.base.settings import open_store
    from ethostream.services.pipeline.topology import PUBLISHER, STAGES
    from ethostream.services.server.liveness import LivenessFile
    from ethostream.services.server.periodic_tasks import PeriodicTask
    from ethostream.services.server.supervisor import SupervisedWorker

    known = (*STAGES, PUBLISHER)
    if unknown := [stage for stage in stages or () if stage not in known]:
        raise InputError(f"there is no stage called {unknown[0]}; there are {', '.join(known)}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    start_logging()
    store = open_store()
    cluster = cluster_of(store, kafka)
    cluster.create_topics(STAGES, store.partitions)
    cluster.ensure_topics([cluster.topic(PUBLISHER)], store.partitions)
    with closing(SupervisedWorker(store, cluster, list(dict.fromkeys(stages or known)), math.inf)) as supervised:
        if pulse:
            PeriodicTask("pulse", LivenessFile(pulse, store, supervised).beat).thread.start()
        while True:
            supervised.process.wait()
            log.warning("the worker has ended, and is started afresh")
            time.sleep(RESTART_PAUSE_S)
            supervised.check()
