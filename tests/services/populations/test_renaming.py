import numpy as np
import pytest

from ethostream.models.parameters import DAY, MINUTE
from ethostream.services.populations import alerts, animals, zones
from ethostream.services.profiles import load_profile
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.records import FIXES, LABELS
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.store.animals import Fate, Joining
from tests.support.pipeline import Pipeline
from tests.support.tracks import jitter, track
from tests.support.zones import paddock

START = int(track(jitter(1, 3))["time"][0])


def farm_at(url):
    return Pipeline(url, load_profile("cattle"), ["Daisy", "Bess", "c7"], partitions=3)


def change(farm, work, *words):
    with farm.handle.writing() as stored:
        return work(stored, *words)


def label(name, time):
    rows = LABELS.blank(1)
    rows["animal"], rows["time"], rows["end"], rows["behaviour"] = key_of(name), time, time, b"resting"
    return rows


def listed(farm):
    return list(change(farm.feed({}), lambda stored: stored.animals.in_order()).values())


def test_a_renamed_animal_keeps_all_that_it_has_and_leaves_nothing_behind(store_url):
    farm, worn = farm_at(store_url), Deployment("c7", "Daisy", START + 2 * MINUTE, START + DAY)
    with farm.handle.writing() as stored:
        stored.deployments.add([worn])
        stored.animals.describe([("Daisy", {"sex": "f"})])
        stored.animals.join_groups([Joining("Daisy", "calves", EARLIEST)])
        stored.animals.join_groups([Joining("Daisy", "heifers", START)])
        stored.animals.set_fate("Daisy", Fate("sold", START + 7 * MINUTE))
        alerts.mute(stored, "Daisy", None, 2**52)
    fixes = track(jitter(10, 3), 60, name="Daisy")
    fixes["device"][:9] = key_of("c7")
    before = farm.feed({"fixes": fixes, "labels": label("Daisy", START - DAY)}).rows(FIXES)

    farm.submit("labels", label("Daisy", START))
    change(farm, animals.rename, "Daisy", "Clover")
    with farm.handle.writing() as stored:
        stored.deployments.add([worn])
        stored.animals.describe([("Daisy", {"breed": "Galloway"})])
    clover = key_of("Clover")
    assert listed(farm) == ["Clover"]
    assert farm.rows(LABELS)["animal"].tolist() == [clover] * 2
    assert farm.rows(FIXES)[["animal", "undeployed"]].tolist() == [(clover, each) for each in before["undeployed"]]
    with farm.handle.reading() as stored:
        assert stored.deployments.all() == [worn._replace(animal="Clover")]
        assert stored.animals.memberships() == [(clover, "calves", EARLIEST, START), (clover, "heifers", START, LATEST)]
        assert stored.animals.attributes() == {clover: {"breed": "Galloway", "sex": "f"}}
        assert stored.animals.fates() == {clover: ("sold", START + 7 * MINUTE)}
        assert [each["animal"] for each in alerts.list_mutes(stored)] == ["Clover"]

    change(farm, animals.rename, "Clover", "Bramble")
    change(farm, animals.rename, "Bramble", "Daisy")
    assert listed(farm) == ["Daisy"]
    assert farm.rows(FIXES).tobytes() == before.tobytes()


def test_a_named_collar_keeps_its_acknowledged_alert_and_gets_a_deployment(tmp_path):
    farm = farm_at(tmp_path / "store")
    change(farm, zones.add, [paddock()], EARLIEST)
    farm.feed({"fixes": track(jitter(10, 3) + np.array([900, 0]), 300, name="c7")})
    (alert,) = change(farm, alerts.listed, True)
    change(farm, lambda stored: stored.alerts.acknowledge([alert["id"]], START))
    change(farm, animals.rename, "c7", "Clover")
    (kept,) = change(farm.feed({}), alerts.listed, True)
    assert (kept["id"], kept["animal"], bool(kept["acknowledged"])) == (alert["id"], "Clover", True)
    with farm.handle.reading() as stored:
        assert stored.deployments.all() == [Deployment("c7", "Clover", EARLIEST)]


def test_a_name_that_is_not_free_is_refused(tmp_path):
    farm = farm_at(tmp_path / "store")
    with farm.handle.writing() as stored:
        for name in ("Daisy", "Bess", "Gone"):
            stored.animals.describe([(name, {})])
        stored.deployments.add([Deployment("c7", "Unheard", EARLIEST)])
    change(farm, animals.delete, "Gone")
    change(farm, animals.rename, "Bess", "Clover")
    causes = {"Clover": "already", "Bess": "former name of Clover", "Gone": "deleted", "c7": "use", "Unheard": "use"}
    for name, cause in causes.items():
        with pytest.raises(ConflictError, match=cause):
            change(farm, animals.rename, "Daisy", name)
    with pytest.raises(ConflictError, match="no animal called Nobody"):
        change(farm, animals.rename, "Nobody", "Somebody")
    with pytest.raises(ConflictError, match="former name"):
        change(farm, animals.change, [animals.AnimalChange(animal="Bess")])
    change(farm, animals.delete, "Clover")
    change(farm, animals.change, [animals.AnimalChange(animal="Bess")])
    assert listed(farm) == ["Bess", "Daisy"]


def test_an_animal_keeps_its_name_where_a_new_one_would_lose_its_last_position(tmp_path):
    farm = farm_at(tmp_path / "store").feed({"fixes": track(jitter(3, 3), name="Daisy")})
    change(farm, lambda stored: stored.series(FIXES).erase(key_of("Daisy"), EARLIEST))
    with pytest.raises(ConflictError, match="retention"):
        change(farm, animals.rename, "Daisy", "Clover")
