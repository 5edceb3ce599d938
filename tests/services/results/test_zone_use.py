"""zone_use.csv, on tracks that can be checked by eye."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from ethostream.models.parameters import HOUR
from ethostream.services.inputs.files.zones import Zone
from ethostream.services.populations import animals, zones
from ethostream.services.profiles import load_profile
from ethostream.services.simulation.tracks import START
from ethostream.services.views.export import load_results
from ethostream.streams.core.rows import EARLIEST
from tests.support.farm import Farm, east, watched_farm
from tests.support.tracks import changed, jitter, track
from tests.support.zones import paddock, square


def tables(farm, *tracks):
    with farm.feed({"fixes": np.concatenate(tracks)}).handle.reading() as population:
        results = load_results(population)
    return results.get("zone_use.csv"), results["daily.csv"]


def test_hours_are_shared_by_zone_group_and_solar_day_and_a_gap_is_spent_nowhere(tmp_path):
    farm = watched_farm(tmp_path / "store", "cattle").change(animals.describe, [("b", {"group": "=heifers"})])
    overlapping = [paddock(), paddock(east=50)]
    farm.change(zones.add, [*overlapping, paddock("Top", east=700, end=START + 24 * HOUR)], EARLIEST)
    moving = east(*[0] * 10, *[700] * 20, every_s=3600)
    interrupted = track(jitter(12, 1), seconds=3600 * np.array([*range(6), *range(30, 36)]), name="b")
    monday, tuesday = date(2016, 1, 4), date(2016, 1, 5)
    assert tables(farm, moving, interrupted)[0].rows() == [
        ("Home", None, monday, 1, 9.5, None),
        ("Home", "=heifers", monday, 1, 5.0, None),
        ("Home", "=heifers", tuesday, 1, 5.0, None),
        ("Top", None, monday, 1, 13.5, None),
        ("Top", None, tuesday, 1, 1.0, None),
    ]


def test_a_zone_around_everything_has_the_hours_of_daily_csv_also_across_the_date_line(tmp_path):
    origin = 179.9995, -17
    farm = Farm(tmp_path / "store", changed(load_profile("cattle"), tracker=None, spots=None, patterns=None), "ab")
    farm.change(zones.add, [Zone("All", square(0, 0, 9000, origin))], EARLIEST)
    tracks = (track(jitter(300, 15).cumsum(axis=0), 300, origin=origin, name=name) for name in "ab")
    use, days = tables(farm, *tracks)
    assert use["animals"].to_list() == [2, 2]
    assert use["foraging_h"].sum() == pytest.approx(days["foraging_h"].sum(), abs=0.05)
    assert use["animal_h"].sum() == pytest.approx(days.select(24 - pl.col("unknown_h")).to_series().sum(), abs=0.05)
