"""The process that runs stages on Kafka. A supervisor starts it."""

import logging
import os
import signal
import sys
import threading
from dataclasses import replace

from sqlalchemy.exc import DBAPIError

from ethostream.services.base.logs import start_logging
from ethostream.services.pipeline.names import JOBS, PUBLISHER
from ethostream.services.pipeline.plan import plan_for
from ethostream.services.server.supervisor import WorkerConfig
from ethostream.services.server.warmup import warm_up
from ethostream.streams.core.errors import BrokerError, StoreError
from ethostream.streams.core.stage import Plan, Population
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.worker import run_stages
from ethostream.streams.runtime.lane import LostOwnershipError
from ethostream.streams.store.database import Store

log = logging.getLogger("ethostream.worker")


def main(orders: WorkerConfig) -> None:
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    start_logging()
    store, cluster = Store(orders.store, durable=orders.live), orders.cluster
    if orders.live:
        warm_up()
    if PUBLISHER in orders.stages:
        threading.Thread(target=_publish, args=(store, cluster), daemon=True).start()
    log.info("running %s", ", ".join(orders.stages))
    stages = [stage for stage in orders.stages if stage != PUBLISHER]
    run_stages(store, _plan_with_publisher if orders.live else plan_for, cluster, stages, JOBS)


def _plan_with_publisher(population: Population) -> Plan:
    return replace(plan_for(population), outlet=PUBLISHER)


def _publish(store: Store, cluster: Cluster) -> None:
    from ethostream.services.server.publisher import Publisher  # Only this stage needs the result tables.

    try:
        publisher = Publisher(store, cluster)
        while True:
            publisher.step()
    except Exception as error:
        log.error("the publisher has stopped: %r", error)
        os.kill(os.getpid(), signal.SIGTERM)


def _stop_with_supervisor() -> None:
    """The pipe closes when the supervisor is done, however it ends, so no worker is left behind."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    status = 1
    try:
        main(WorkerConfig.model_validate_json(sys.stdin.buffer.readline()))
        status = 0
    except Exception as error:
        foreseen = isinstance(error, BrokerError | DBAPIError | LostOwnershipError | StoreError)
        log.error("%s", error.orig if isinstance(error, DBAPIError) else error, exc_info=not foreseen)
    finally:
        os._exit(status)
