import numpy as np
import pytest

from ethostream.models.parameters import DAY, HOUR
from ethostream.services.base import clock
from ethostream.services.inputs.records.arrivals import GPS_ERA, Arrivals
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import opaque

NOW = clock.parse_time("2026-05-04T06:30:00Z")
TIMES = [clock.format_time(NOW + shift) for shift in (2 * HOUR, 2 * DAY, -GPS_ERA, -11_000 * DAY, -200 * DAY)]
ODD = [
    *(None, "", "NA", " 7 ", "x", "B", "Grazing", "cafe\u0301", "a\0", "70b3d57ed005a1b2", "y" * 300, [], {}),
    *(True, False, 0, 1, -1, 0.5, 3.0, 200, 359.9, 1e12, 10**400, float("nan"), float("inf")),
    *(*TIMES, "2026-05-04 06:00", "2026-05-04T08:00:00.25+02:00", "0001-01-01T00:00:00+05:00", NOW // 10**6),
]
SPAN = {"start": "2026-05-04T05:00:00Z", "end": "2026-05-04T06:00:00Z"}
FIX = {"time": "2026-05-04T06:00:00Z", "lon": -2.9, "lat": 54}
ITEMS = [
    ("fixes", FIX | {"animal": "a", "hdop": 1.5, "satellites": 7, "battery_pct": 80, "colour": "red"}),
    ("fixes", FIX | {"device": "d", "argos_class": "b", "location_id": None, "revision": 2, "mortality": False}),
    ("fixes", FIX | {"animal": "a", "device": "d", "accuracy_m": None}),
    ("fixes", FIX | {"animal": "a", "device": None, "hdop": None}),
    ("fixes", FIX | {"animal": None, "device": "d", "hdop": None}),
    ("haulouts", SPAN | {"animal": "a", "first_number": 3}),
    ("dives", SPAN | {"animal": "a", "dive_fraction": 0.5}),
    ("labels", SPAN | {"animal": "a", "behavior": "lying"}),
]


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("kind", "usual"), ITEMS)
def test_a_list_gives_what_its_items_give_one_by_one(kind, usual, live, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOW)
    stream, rng = RECORD_STREAMS[kind], np.random.default_rng(0)
    lists = [[usual] * 7 + [usual | {key: odd}] for key in usual for odd in ODD]
    lists += [[{name: value for name, value in usual.items() if name != key}] * 8 for key in usual]
    lists += [[usual] * 7 + [other] for other in (None, 3, usual | {"lon": 0, "lat": 0}, usual | {"time": TIMES[4]})]
    taken_as_plain = 0
    for items in lists:
        items = [items[index] for index in rng.permutation(len(items))]
        together, apart = Arrivals("API", live=live), Arrivals("API", live=live)
        reasons = {index: reason for index, item in enumerate(items) if (reason := apart.add(stream, item))}
        assert together.add_all(stream, items) == reasons, items
        taken_as_plain += len(together.plain[kind][0])
        found, expected = together.submission(), apart.submission()
        assert found.rejections == expected.rejections
        assert found.names.items() >= expected.names.items()
        for ours, theirs in ((found.records, expected.records), (found.held, expected.held)):
            rows = [sorted(opaque(each.get(kind, stream.blank())).tolist()) for each in (ours, theirs)]
            assert rows[0] == rows[1], items
    assert taken_as_plain > 3 * len(lists)
