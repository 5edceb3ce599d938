"""Rejections and feeds' cursors, on each database."""

import pytest

from ethostream.streams.core.rejection import Rejection
from ethostream.streams.core.rows import key_of
from ethostream.streams.store.database import Store


@pytest.fixture
def population(store_url):
    with Store(store_url, partitions=1).writing() as db:
        yield db.add_population("test", "{}")


def test_a_rejection_is_listed_once_by_its_identity_and_with_its_sender(population):
    copies = [Rejection(source, 2, "bad", identity="a\0b") for source in ("a.csv", "b.csv")]
    population.rejections.add([*copies, Rejection("API", 0, "bad", "{}", key_of("ewe"), "ewe")], 1)
    assert [(each.source, each.animal) for each in population.rejections.after(0, 9)] == [
        ("a.csv", None),
        ("API", "ewe"),
    ]


def test_cursors_are_found_by_the_start_of_their_names(population):
    for position, name in enumerate(["tag_a", "tag_b", "tagged"]):
        population.feeds.set_position("feed", name, position)
    assert population.feeds.positions("feed", "tag_") == {"a": 0, "b": 1}
