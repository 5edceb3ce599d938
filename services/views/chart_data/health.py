"""What is going wrong for a population: records rejected, messages not sent, stages behind."""

from collections import Counter

from sqlalchemy import Connection, func, select

from ethostream.services.pipeline.names import STAGES
from ethostream.services.results.source import Results
from ethostream.services.views.chart_data.columns import ChartData
from ethostream.streams.store import progress
from ethostream.streams.store.alert_tables import letters
from ethostream.streams.store.schema import rejections

MOST_LISTED, LONGEST_CONTENT = 30, 300


def troubles(source: Results) -> ChartData:
    db, population = source.db, source.population.id
    rejected = rejections.c.population == population
    causes = select(func.min(rejections.c.reason), func.count()).where(rejected).group_by(rejections.c.cause)
    counts = db.execute(causes.order_by(func.count().desc(), rejections.c.cause)).all()
    newest = select(rejections).where(rejected).order_by(rejections.c.id.desc()).limit(MOST_LISTED)
    unsent = (letters.c.population == population, letters.c.next_attempt.is_not(None), letters.c.problem.is_not(None))
    failed = select(letters).where(*unsent).order_by(letters.c.id.desc()).limit(MOST_LISTED)
    return {
        "rejected": sum(count for _, count in counts),
        "causes": [{"example": example, "count": count} for example, count in counts[:MOST_LISTED]],
        "rejections": [
            {name: row[name] for name in ("source", "row", "reason")}
            | {"received": row["received"] // 1000, "content": (row["content"] or "")[:LONGEST_CONTENT]}
            for row in db.execute(newest).mappings()
        ],
        "unsent": db.scalar(select(func.count()).select_from(letters).where(*unsent)),
        "letters": [
            {name: row[name] for name in ("receiver", "title", "attempts", "problem")}
            | {"written": row["written"] // 1000}
            for row in db.execute(failed).mappings()
        ],
    }


def lags(db: Connection, waiting: Counter[str]) -> list[ChartData]:
    dirty = progress.count_dirty(db)
    return [{"stage": stage, "messages": waiting[stage], "animals": dirty[stage]} for stage in STAGES]
