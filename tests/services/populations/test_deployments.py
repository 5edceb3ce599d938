"""Whoever wore a collar has a deployment, stated or not."""

import pytest
from typer.testing import CliRunner

from ethostream.models.parameters import MINUTE
from ethostream.services.cli.app import app
from ethostream.services.populations import animals, deployments
from ethostream.services.simulation.tracks import START
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError, MergeError
from tests.support.collars import EUI, Yard, time_of, wearing


@pytest.fixture
def yard(store_url):
    return Yard(store_url)


def rename(yard, old, new):
    yard.engine.drain()
    with yard.handle.writing() as stored:
        animals.rename(stored, old, new)


def preview(yard, *deployment, move=True):
    yard.engine.drain()
    return deployments.preview(yard.handle, lambda plan: plan.add([wearing(*deployment)], move))


@pytest.mark.parametrize("move", [True, False])
def test_the_wearer_that_the_fixes_name_keeps_all_before_a_move(yard, move):
    yard.send(range(6), "Bella", "tag-77").give("tag-77", "Poppy", 4, move=move)
    assert yard.send([6], "Bella", "tag-77").minutes() == {"Bella": [0, 1, 2, 3], "Poppy": [4, 5, 6]}
    assert yard.listed() == [("tag-77", "Bella", None, time_of(4)), ("tag-77", "Poppy", time_of(4), None)]


def test_a_collar_can_be_given_back_from_a_time_or_altogether(yard):
    yard.send(range(6), "Bella", "tag-77").give("tag-77", "Poppy", 2, move=True).give("tag-77", "Bella", 4, move=True)
    assert yard.minutes() == {"Bella": [0, 1, 4, 5], "Poppy": [2, 3]}
    assert yard.give("tag-77", "Bella", move=True).minutes() == {"Bella": list(range(6))}


def test_a_files_deployment_spares_the_wearers_that_the_fixes_name(yard):
    with yard.handle.writing() as stored:
        stored.deployments.add([Deployment("tag-77", "Poppy", START + 4 * MINUTE)])
    yard.send([0, 1], "Ada", "tag-77").send([2, 3, 4], "Bella", "tag-77").send([-1], "Poppy", "tag-77")
    assert yard.minutes() == {"Ada": [0, 1], "Bella": [2, 3], "Poppy": [4]}


def test_each_of_several_earlier_wearers_gets_its_own_time(yard):
    yard.send([0, 1], "Ada", "t").send([2, 3], "Bella", "t").send([4, 5, 6], "Ada", "t")
    assert yard.give("t", "Poppy", 6, move=True).minutes() == {"Ada": [0, 1, 4, 5], "Bella": [2, 3], "Poppy": [6]}


@pytest.mark.parametrize("first", [EUI, "collar-2"])
@pytest.mark.parametrize("second", [EUI, "collar-2"])
def test_a_collars_name_and_its_eui_are_one_device(yard, first, second):
    yard.send(range(4), "collar-2", EUI).give(first, "Clover")
    with pytest.raises(ConflictError, match="on Clover and on Maisie at once"):
        yard.give(second, "Maisie", 2)
    yard.give(second, "Maisie", 2, move=True).send([4], "collar-2", EUI)
    assert yard.minutes() == {"Clover": [0, 1], "Maisie": [2, 3, 4]}
    yard.redeploy(lambda plan: plan.remove(first, None, move=False))
    assert yard.minutes() == {"collar-2": list(range(5))}


def test_of_two_deployments_made_before_a_collar_was_heard_the_later_counts(yard):
    yard.give(EUI, "Clover").give("collar-2", "Maisie", 2).send(range(4), "collar-2", EUI)
    assert yard.minutes() == {"Clover": [0, 1], "Maisie": [2, 3]}


@pytest.mark.parametrize("called", [EUI, "collar-2"])
def test_a_webhook_collar_that_was_named_keeps_its_past(yard, called):
    rename(yard.send(range(4), "collar-2", EUI), "collar-2", "Clover")
    assert yard.give(called, "Poppy", 2, move=True).minutes() == {"Clover": [0, 1], "Poppy": [2, 3]}


@pytest.mark.parametrize(("animal", "device"), [("collar-2", EUI), (None, "collar-2"), ("collar-2", None)])
def test_fixes_under_the_collars_own_name_are_from_the_bench_unless_it_is_moved(yard, animal, device):
    yard.send(range(4), animal, device)
    assert preview(yard, device or animal, "Daisy", 2, move=False)["effects"] == [
        "It takes 2 fixes of collar-2 out of use.",
        "It moves 2 fixes from collar-2 to Daisy.",
    ]
    assert yard.give(device or animal, "Daisy", 2, move=True).minutes() == {"collar-2": [0, 1], "Daisy": [2, 3]}


def test_animals_and_collars_that_share_their_numbers_are_not_mixed_up(yard):
    yard.send(range(4), "7", "3").send(range(10, 14), "3", "7").give("3", "7").give("7", "3", 1)
    assert yard.minutes() == {"7": [0, 1, 2, 3], "3": [10, 11, 12, 13]}


def test_joining_two_histories_needs_a_confirmation(yard):
    yard.send(range(3), "Bella", "tag-77").send(range(3, 5), "Poppy", "tag-78")
    with pytest.raises(MergeError, match="Poppy has fixes of its own"):
        yard.give("tag-77", "Poppy", move=True)
    assert yard.listed() == []
    assert yard.give("tag-77", "Poppy", merge=True).minutes() == {"Poppy": list(range(5))}


def test_a_moves_time_can_be_corrected_and_the_move_taken_back(yard):
    yard.send(range(6), "Bella", "tag-77").give("tag-77", "Poppy", 2, move=True)
    for old, new in ((2, 4), (4, 1)):
        change = wearing("tag-77", "Poppy", new)
        yard.redeploy(lambda plan, old=old, change=change: plan.edit("tag-77", START + old * MINUTE, change))
        assert yard.minutes() == {"Bella": list(range(new)), "Poppy": list(range(new, 6))}
    yard.redeploy(lambda plan: plan.remove("tag-77", START + MINUTE, move=True))
    assert yard.minutes() == {"Bella": list(range(6))}


def test_an_unstated_deployment_is_listed_and_can_be_ended(yard):
    yard.send(range(3), "Ada", "tag-77").send(range(3, 6), "Bella", "tag-77").engine.drain()
    assert [(each[1], bool(each[3]), each[4]) for each in yard.listed(unstated=True)] == [
        ("Ada", True, False),
        ("Bella", False, False),
    ]
    yard.redeploy(lambda plan: plan.edit("tag-77", None, wearing("tag-77", "Bella", 3, 5)))
    assert yard.minutes() == {"Ada": [0, 1, 2], "Bella": [3, 4]}


def test_a_preview_counts_the_fixes_doubts_an_unheard_collar_and_stores_nothing(yard):
    yard.send(range(6), "Bella", "tag-77")
    assert preview(yard, "tag-77", "Poppy", 4) == {"effects": ["It moves 2 fixes from Bella to Poppy."], "warnings": []}
    assert preview(yard, "tag77", "Poppy", 4)["warnings"] == ["No fix has come from tag77 yet. Did you mean tag-77?"]
    assert yard.listed() == []


def test_the_commands_say_what_they_do_and_refuse_a_merge(tmp_path, monkeypatch):
    yard = Yard(tmp_path / "store").send(range(6), "Bella", "tag-77").send([9], "Ada", "tag-78")
    monkeypatch.setenv("ETHOSTREAM_STORE", yard.store.url)

    def deployment(verb, *words):
        yard.engine.drain()
        return CliRunner().invoke(app, ["deployment", verb, "test", *words])

    assert "give --start, or --yes" in str(deployment("add", "tag-77", "Ada").exception)
    assert "2 fixes from Bella to Poppy" in deployment("add", "tag-77", "Poppy", "--start", time_of(4), "--move").output
    assert "1 fix from Bella to Poppy" in deployment("edit", "tag-77", "Poppy", "--start", time_of(3)).output
    assert "1 fix of Poppy out of use" in deployment("edit", "tag-77", "Poppy", "--end", time_of(5), "--preview").output
    assert "tag-78\tAda\t\t\tunstated" in deployment("list", "--unstated").output
    assert yard.minutes() == {"Ada": [9], "Bella": [0, 1, 2], "Poppy": [3, 4, 5]}
