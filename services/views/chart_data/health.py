"""What is going wrong for a population: records rejected, messages not sent, stages behind."""

from collections import Counter
from collections.abc import Sequence

from ethostream.models.parameters import DAY
from ethostream.services.pipeline.topology import STAGES
from ethostream.services.views.chart_data.columns import ChartData
from ethostream.streams.store.population import PopulationStore

MOST_LISTED, LONGEST_CONTENT = 30, 300
GIVEN_UP_SHOWN_FOR = 7 * DAY


def troubles(population: PopulationStore, receivers: Sequence[str], now: int) -> ChartData:
    """What waits for any but the population's present `receivers` is no trouble."""
    causes = population.rejections.causes()
    unsent, failing = population.outbox.failing(receivers, now - GIVEN_UP_SHOWN_FOR, MOST_LISTED)
    outage = population.alerts.open_outage()
    return {
        "outage": outage and outage.reason,
        "rejected": sum(cause.rejections for cause in causes),
        "causes": [{"example": cause.example, "count": cause.rejections} for cause in causes[:MOST_LISTED]],
        "rejections": [
            {"source": each.source, "row": each.row, "reason": each.reason, "animal": each.animal}
            | {"received": each.received // 1000, "content": (each.content or "")[:LONGEST_CONTENT]}
            for each in population.rejections.newest(MOST_LISTED)
        ],
        "receivers": len(receivers),
        "unsent": unsent,
        "letters": [
            {"receiver": each.receiver, "title": each.title, "attempts": each.attempts, "problem": each.problem}
            | {"written": each.written // 1000, "given_up": each.given_up}
            for each in failing
        ],
    }


def lags(waiting: Counter[str], dirty: Counter[str]) -> list[ChartData]:
    """The messages and the animals that each stage has yet to work through."""
    return [{"stage": stage, "messages": waiting[stage], "animals": dirty[stage]} for stage in STAGES]
