from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ethostream
from ethostream import InputError, Stream

FIX = {"animal": "elk", "time": "2026-05-04T06:00Z", "lon": -96.6, "lat": 49.2}


def apply(copies, changes):
    for name, rows in changes.tables.items():
        void = changes.replaced.filter(pl.col("table") == name).select("animal", "since")
        old = copies.get(name, rows.clear()).join(void, on="animal", how="left")
        kept = old.filter(pl.col("since").is_null() | (pl.col(rows.columns[1]) < pl.col("since"))).drop("since")
        copies[name] = pl.concat([kept, rows]).sort("animal", rows.columns[1])


def assert_up_to_date(copies, results):
    assert copies.keys() >= {"positions", "behaviour", "states", "spots"}
    for name, copy in copies.items():
        assert_frame_equal(copy, getattr(results, name).select(copy.columns))


def test_its_changes_keep_a_copy_equal_to_the_results_of_a_run(cows):
    fixes, copies = cows.sort("time")[:600], {}
    profile = ethostream.load_profile("cattle", smoother={"learn_speeds": False})
    late = np.random.default_rng(0).random(len(fixes)) < 0.02
    with Stream(profile, learning=False) as stream:
        for number, piece in enumerate([*fixes.filter(~late).iter_slices(70), fixes.filter(late), fixes[:5]]):
            apply(copies, stream.push(piece.to_dicts() if number % 2 else piece))
        for fix in cows.sort("time")[600:604].iter_rows(named=True):
            apply(copies, stream.push(fix))
        assert not copies["positions"]["final"].all()
        assert_up_to_date(copies, stream.results())
        apply(copies, stream.finish())
        assert_up_to_date(copies, stream.results())
    assert_frame_equal(copies["positions"], ethostream.run(cows.sort("time")[:604], profile).positions)


def test_it_learns_by_its_own_time(cows):
    with Stream("cattle") as stream:
        changes = [stream.push(piece) for piece in (cows.sort("time")[:300], cows.sort("time")[300:1500])]
    assert (changes[0].positions["model_version"].min(), changes[1].positions["model_version"].max()) == (0, 1)


def test_silence_opens_an_alert_once_and_a_fix_closes_it_after_a_restart(cows, tmp_path):
    fixes, store = cows.filter(pl.col("animal") == "cow-001")[:100], tmp_path / "herd.db"
    later = fixes["time"][-1] + timedelta(days=2)
    with Stream("cattle", store=store, learning=False) as stream:
        assert stream.push(fixes).alerts.is_empty()
        opened = stream.push(now=later).alerts
        assert opened.select("animal", "kind", "closed").rows() == [("cow-001", "silent", None)]
    with Stream("cattle", store=store, learning=False) as stream:
        assert stream.push(now=later).alerts.is_empty()
        closed = stream.push(fixes.row(-1, named=True) | {"time": later}).alerts
        assert closed.select("id", "closed").rows() == [(opened["id"][0], later)]
        assert_frame_equal(ethostream.load("stream", store, wait_s=0).positions, stream.results().positions)
    with pytest.raises(InputError, match="another profile"):
        Stream("sheep", store=store)
    with pytest.raises(InputError, match="no population called farm; there are stream"):
        ethostream.load("farm", f"sqlite:///{store}")


def test_a_store_that_is_not_there_is_not_made(tmp_path):
    with pytest.raises(InputError, match="there is no store at"):
        ethostream.load("farm", tmp_path / "absent.db")
    assert not list(tmp_path.iterdir())


def test_a_bad_fix_is_listed_and_the_rest_go_on():
    with Stream("mammal") as stream:
        changes = stream.push([FIX | {"lat": 95}, FIX | {"lon": np.float32(-96.5), "remark": object()}])
        assert changes.rejected["reason"].str.starts_with('lat "95"').to_list() == [True]
        assert changes.positions["lon"].to_list() == [-96.5]
        assert len(stream.results().rejected) == 1
        with pytest.raises(InputError, match="in the future"):
            stream.push(now="2999-01-01")
        stream.finish()
        with pytest.raises(InputError, match="finished"):
            stream.push(FIX)
    with pytest.raises(InputError, match="closed"):
        stream.results()
