"""Prometheus metrics. They are read from the store, so they cover the workers too."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ethostream.services.pipeline.topology import STAGES
from ethostream.services.server.service import Service


class ServiceMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self.service = service

    def collect(self) -> Iterator[Metric]:
        with self.service.store.reading() as db:
            dirty, causes = db.count_dirty(), {each.name: each.rejections.causes() for each in db.populations()}

        lags = {
            "messages": ("Messages that the stage has yet to take", self.service.engine.waiting()),
            "animals": ("Animals that the stage has yet to recompute", dirty),
        }
        for unit, (meaning, counts) in lags.items():
            lag = GaugeMetricFamily(f"ethostream_stage_lag_{unit}", meaning, labels=["stage"])
            for stage in STAGES:
                lag.add_metric([stage], counts[stage])
            yield lag

        rejected = CounterMetricFamily("ethostream_rejected", "Rejected records", labels=["population", "reason"])
        for population, own in causes.items():
            for each in own:
                rejected.add_metric([population, each.cause], each.rejections)
        yield rejected

        working = GaugeMetricFamily(
            "ethostream_working", "Whether the last try of a task, feed or receiver worked", labels=["what"]
        )
        for task in (*self.service.feeds, *self.service.notifiers):
            working.add_metric([task.name], task.problem is None)
        for name, problem in self.service.reports():
            working.add_metric([name], problem is None)
        yield working
