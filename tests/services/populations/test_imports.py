import pytest

from ethostream.services.populations import imports
from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.errors import ConflictError
from ethostream.streams.core.rows import EARLIEST
from tests.support.collars import Yard


@pytest.fixture
def yard(store_url):
    return Yard(store_url)


@pytest.mark.parametrize("drained", [True, False])
def test_what_also_came_in_another_way_stays_until_that_goes_too(yard, drained):
    first, second, third = (yard.start_import() for _ in range(3))
    for minutes, number in (([0, 1, 2, 3], first), ([2, 3, 4], second), ([3], third), ([0], 0)):
        yard.send(minutes, "a", imported_by=number)
        if drained:
            yard.engine.drain()
    assert yard.undo(first).minutes() == {"a": [0, 2, 3, 4]}
    assert yard.undo(second).minutes() == {"a": [0, 3]}
    assert yard.undo(third).minutes() == {"a": [0]}
    with pytest.raises(ConflictError, match="already"):
        yard.undo(first)


def test_records_are_taken_back_from_the_animal_that_they_have_moved_to(yard):
    number = yard.start_import()
    yard.send(range(4), device="c7", imported_by=number).give("c7", "Daisy").engine.drain()
    assert yard.undo(number).minutes() == {}
    assert yard.send(range(2), device="c7", imported_by=yard.start_import()).minutes() == {"Daisy": [0, 1]}


def test_what_an_import_said_of_animals_goes_unless_it_was_said_again_or_changed_since(yard):
    first, second, shared = yard.start_import(), yard.start_import(), Deployment("c1", "Ada", EARLIEST)
    with yard.handle.writing() as stored:
        stored.animals.describe([("Ada", {"sex": "f"})])
        stored.deployments.add([Deployment("c2", "Bess", 5)])
        said = {"Ada": {"sex": "m", "breed": "Dexter", "group": "cows"}, "Nobody": {"sex": "f"}}
        imports.adopt(stored, [shared, Deployment("c2", "Cleo", 5)], said, first)
        imports.adopt(stored, [shared], {}, second)
        stored.animals.describe([("Ada", {"breed": "Galloway"})])

        imports.undo(stored, first)
        assert stored.deployments.all() == [shared, Deployment("c2", "Bess", 5)]
        assert list(stored.animals.attributes().values()) == [{"sex": "f", "breed": "Galloway"}]
        assert (stored.animals.memberships(), list(stored.animals.in_order().values())) == ([], ["Ada"])
        imports.undo(stored, second)
        assert stored.deployments.all() == [Deployment("c2", "Bess", 5)]
