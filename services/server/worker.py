"""The process that runs stages on Kafka. A supervisor starts it."""

import logging
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ethostream.services.base.child_process import run_child
from ethostream.services.pipeline.topology import PUBLISHER, TOPOLOGY
from ethostream.services.server.supervisor import WorkerConfig
from ethostream.services.server.warmup import warm_up
from ethostream.streams.engines.kafka.cluster import Cluster
from ethostream.streams.engines.kafka.worker import run_stages
from ethostream.streams.store.database import Store

LONGEST_STEP_S = 120

log = logging.getLogger("ethostream.worker")


def main(config: WorkerConfig) -> None:
    store, cluster = Store(config.store, durable=config.live), config.cluster
    if config.live:
        warm_up()
    if PUBLISHER in config.stages:
        threading.Thread(target=_publish, args=(store, cluster), daemon=True).start()
    log.info("running %s", ", ".join(config.stages))
    stages = [stage for stage in config.stages if stage != PUBLISHER]
    run_stages(store, replace(TOPOLOGY, outlet=PUBLISHER if config.live else None), cluster, stages)


def _publish(store: Store, cluster: Cluster) -> None:
    """Run the publisher, and end the worker if it fails or hangs."""
    from ethostream.services.server.publisher import Publisher  # Only this stage needs the result tables.

    steps = ThreadPoolExecutor(1)
    try:
        publisher = steps.submit(Publisher, store, cluster).result(LONGEST_STEP_S)
        while True:
            steps.submit(publisher.step).result(LONGEST_STEP_S)
    except Exception as error:
        log.error("the publisher has stopped: %r", error)
        os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    run_child(WorkerConfig, main)
