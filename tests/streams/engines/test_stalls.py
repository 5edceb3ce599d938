from dataclasses import replace

from ethostream.streams.core.messages import Envelope
from ethostream.streams.engines.kafka.stalls import Stalls, waiting_work
from ethostream.streams.store.database import Store

READING = (("smoother", 0), "read")


def test_only_work_that_stays_next_is_a_stall():
    stalls = Stalls(15)
    assert [stalls.look({READING: 10 * look}, 10 * look) for look in range(4)] == [None] * 4
    assert stalls.look({READING: 30}, 44) is None
    assert stalls.look({READING: 30}, 45) == "smoother/0 has had records to read for 15 s"


def test_a_long_batch_or_an_absent_server_starts_the_wait_afresh():
    stalls = Stalls(15)
    stalls.look({READING: 1}, 0)
    assert stalls.look({READING: 1}, 20, excused=["smoother"]) is None
    assert stalls.look({READING: 1}, 22) is None
    assert stalls.look({}, 36) is None
    assert stalls.look({READING: 1}, 38) is None
    assert stalls.look({READING: 1}, 53, excused=["tracker"])


def test_unread_and_unpublished_records_of_the_workers_own_lanes_are_waiting(store_url):
    with Store(store_url).writing() as db:
        for partition, position in enumerate((7, 3)):
            db.lanes.save(replace(db.lanes.take_over("smoother", partition, False), position=position))
        db.queue.put([Envelope("spots", 1, b"", sender) for sender in ("watch/0", "smoother/1", "smoother/1")])
        waiting = waiting_work(db, {("smoother", 0): 9, ("smoother", 1): 3, ("spots", 0): 0})
    assert waiting == {READING: 7, (("smoother", 1), "publish"): 2}
