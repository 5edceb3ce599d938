"""What files say about animals, and the taking back of an import with all that it brought."""

from collections.abc import Iterable, Mapping
from typing import Any

from ethostream.services.base import clock
from ethostream.services.populations.animals import GROUP, describe
from ethostream.streams.core.assignment import Deployment, first_overlap
from ethostream.streams.store.animals import Joining
from ethostream.streams.store.imports import Import
from ethostream.streams.store.population import PopulationStore

Fact = tuple[Any, ...]
"""One thing that is known of an animal: its kind, the animal, and its values."""


def adopt(
    population: PopulationStore,
    deployments: Iterable[Deployment],
    attributes: Mapping[str, Mapping[str, str]],
    number: int | None = None,
) -> None:
    """Store what files say about animals: deployments, attributes and groups. An import notes what that changes."""
    if not (deployments := list(deployments)) and not attributes:
        return
    before = _facts(population) if number else set()
    population.deployments.add(deployments)
    describe(population, attributes.items())
    if number:
        after, noted = _facts(population), population.imports.facts().get(number, {})
        renames = population.animals.renames()
        said = {("deployment", renames.get(animal, animal), device, *times) for device, animal, *times in deployments}
        for animal, own in attributes.items():
            name = renames.get(animal, animal)
            said |= {("known", name), *(("attribute", name, *pair) for pair in own.items())}
        said |= {fact for fact in after if fact[0] == "group" and ("attribute", fact[1], GROUP, fact[3]) in said}
        changes = {"said": said & after, "added": after - before, "replaced": before - after}
        population.imports.note_facts(number, {key: [*_listed(noted, key) | changes[key]] for key in changes})


def undo(population: PopulationStore, number: int) -> None:
    """Take back an import. What another import has brought too stays, and so does what has been changed since."""
    population.imports.require_standing(number)
    others = population.imports.facts()
    own = others.pop(number)
    going = _listed(own, "added") & _facts(population)
    for other, noted in others.items():
        if inherited := going & _listed(noted, "said"):
            population.imports.note_facts(other, noted | {"added": [*noted["added"], *inherited]})
            going -= inherited
    _forget(population, going)
    emptied = set(map(_subject, going))
    _restore(
        population, [fact for fact in _listed(own, "replaced") - _listed(own, "added") if _subject(fact) in emptied]
    )
    for _, animal in (fact for fact in going if fact[0] == "known"):
        population.animals.forget_if_blank(animal)
    population.imports.undo(number, clock.now())


def import_json(found: Import) -> dict[str, Any]:
    times = {name: getattr(found, name) for name in ("received", "first", "last", "undone")}
    return found._asdict() | {name: time and clock.format_time(time) for name, time in times.items()}


def _facts(population: PopulationStore) -> set[Fact]:
    names, attributes = population.names.of(), population.animals.attributes()
    return {
        *(("deployment", animal, device, *times) for device, animal, *times in population.deployments.all()),
        *(("known", names[animal]) for animal in attributes),
        *(("attribute", names[animal], *pair) for animal, own in attributes.items() for pair in own.items()),
        *(("group", names[each.animal], each.start, each.group) for each in population.animals.memberships()),
    }


def _listed(noted: dict[str, list[list[Any]]], key: str) -> set[Fact]:
    return set(map(tuple, noted.get(key, ())))


def _subject(fact: Fact) -> Fact:
    """What a fact is about. A later one of the same subject takes its place."""
    return fact[2:4] if fact[0] == "deployment" else fact[:3]


def _forget(population: PopulationStore, facts: Iterable[Fact]) -> None:
    for kind, animal, *values in facts:
        if kind == "deployment":
            population.deployments.remove(Deployment(values[0], animal, *values[1:]))
        elif kind == "attribute":
            population.animals.describe([(animal, {values[0]: ""})])
        elif kind == "group":
            population.animals.leave_out_joining(animal, values[0])


def _restore(population: PopulationStore, facts: Iterable[Fact]) -> None:
    for kind, animal, *values in facts:
        if kind == "deployment":
            earlier = Deployment(values[0], animal, *values[1:])
            if not first_overlap([*population.deployments.all(), earlier]):
                population.deployments.add([earlier])
        elif kind == "attribute":
            population.animals.describe([(animal, {values[0]: values[1]})])
        elif kind == "group":
            population.animals.join_groups([Joining(animal, values[1], values[0])])
