"""Which partition of which stage a message goes to.

An animal stays in one partition through all stages. A job has one partition a population.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ethostream.streams.core.messages import PIECE_BYTES, Change, Delivery, Envelope, Tick, encode
from ethostream.streams.core.records import RecordStream
from ethostream.streams.core.rows import Rows, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.plan import Plan


def deliveries(
    population: int,
    stream: RecordStream,
    records: Rows,
    names: Mapping[int, str],
    partitions: int,
    admitted: bool = False,
) -> Iterator[Envelope]:
    """Address records to the intake, in pieces that are small enough for Kafka."""
    for partition in range(partitions):
        own, size = take(records, records["animal"] % partitions == partition), PIECE_BYTES // records.itemsize
        pieces = [own[start : start + size] for start in reversed(range(0, len(own), size))]
        while pieces:
            rows = pieces.pop()
            payload = encode(Delivery(population, stream.name, rows, names_in(rows, names), admitted))
            if len(payload) > 2 * PIECE_BYTES and len(rows) > 1:
                pieces += reversed(np.array_split(rows, 2))
            else:
                yield Envelope(INTAKE, partition, payload)


def names_in(records: Rows, names: Mapping[int, str]) -> list[str]:
    """The names of the records' animals and devices."""
    return [names[key] for key in np.union1d(records["animal"], records["device"]).tolist() if key in names]


def ticks(population: int, plan: Plan, as_of: int, partitions: int) -> list[Envelope]:
    """Address the time to every partition of the intake, and to each job."""
    payload = encode(Tick(population, as_of))
    lanes = [(INTAKE, partition) for partition in range(partitions)]
    return [Envelope(*lane, payload) for lane in lanes + [(job, population % partitions) for job in plan.job_names]]


def changes(change: Change, plan: Plan, outlet: str | None, partition: int, partitions: int) -> Iterator[Envelope]:
    """Address a change to each reader of its stream. Jobs get it without its rows."""
    readers = plan.readers(change.stream)
    stages = [name for name in readers if name in plan.stages]
    if outlet and plan.writer(change.stream):
        stages.append(outlet)
    for piece in change.pieces() if stages else ():
        payload = encode(piece)
        yield from (Envelope(stage, partition, payload) for stage in stages)
    for job in (name for name in readers if name in plan.job_names):
        # Even a change of no final row may have moved a provisional one, which jobs read too.
        provisional = [change] if job in plan.jobs or plan.table_jobs[job].reads_latest else []
        for piece in change.without_rows().pieces() if len(change.spans) else provisional:
            yield Envelope(job, change.population % partitions, encode(piece))
