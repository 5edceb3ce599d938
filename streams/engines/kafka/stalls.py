"""Notices a stage that has work and does none.

After a rebalance or the loss of a broker, Faust can stay alive and never deliver or publish again. It has many ways
to do so, so progress is judged from outside it: by the store and the broker alone.
"""

from collections.abc import Collection, Mapping

from ethostream.streams.runtime.lane import lane_name
from ethostream.streams.store.transaction import Transaction

Place = tuple[str, int]
"""A stage and a partition."""
Waiting = dict[tuple[Place, str], int]
"""What a lane has yet to do, with the offset or the revision that is next."""


def waiting_work(db: Transaction, ends: Mapping[Place, int]) -> Waiting:
    read, unpublished = db.lanes.positions(), db.queue.oldest_by_sender()
    return {(lane, "read"): read.get(lane, 0) for lane, end in ends.items() if read.get(lane, 0) < end} | {
        (lane, "publish"): unpublished[lane_name(*lane)] for lane in ends if lane_name(*lane) in unpublished
    }


class Stalls:
    """A watch on how long each lane's next piece of work has been waiting."""

    def __init__(self, patience_s: float) -> None:
        self.patience_s = patience_s
        self.since: dict[tuple[Place, str, int], float] = {}

    def look(self, waiting: Waiting, now: float, excused: Collection[str] = ()) -> str | None:
        """Describe any work that has been next for too long. Stages that are `excused` are busy with a long batch."""
        found = [(lane, what, at) for (lane, what), at in waiting.items() if lane[0] not in excused]
        self.since = {each: self.since.get(each, now) for each in found}
        overdue = (each for each, since in self.since.items() if now - since >= self.patience_s)
        return next(
            (f"{lane_name(*lane)} has had records to {what} for {self.patience_s} s" for lane, what, _ in overdue), None
        )
