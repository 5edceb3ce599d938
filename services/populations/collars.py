"""What the stored fixes show of a collar: the names that it goes by, and who has worn it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ethostream.streams.core.assignment import Deployment, is_eui, named_by
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, join, key_of, take
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.store.population import PopulationStore

MOST_WEARERS = 50
"""A device that changes its animal more often is no collar, but the name of a model or a gateway."""


class Collar(NamedTuple):
    """One collar, as somebody has called it."""

    ids: list[str]
    """Its own id first, and then the names in its records by which deployments or the caller know it."""
    fixes: Rows
    """In the order of time, under whichever animals hold them."""


def find_collar(population: PopulationStore, called: str, stated: Sequence[Deployment]) -> Collar:
    """Find a collar by its id, or by the name that it has appeared under."""
    ids, fixes = [called], _fixes_of_device(population, called)
    if not len(fixes):
        held = _held_under(population, called)
        fixes = take(held, named_by(held) == key_of(called))
        if len(devices := np.unique(fixes["device"])) == 1 and devices[0]:
            ids.insert(0, population.names.of(devices.tolist())[int(devices[0])])
            fixes = _fixes_of_device(population, ids[0])
    names = population.names.of(np.unique(named_by(fixes)).tolist()).values()
    # An animal's name may be another collar's id, as where both are numbers.
    others = {each.device for each in stated}.intersection(names).difference(ids)
    ids += [name for name in sorted(others) if not len(_fixes_of_device(population, name))]
    return Collar(ids, take(fixes, np.argsort(fixes["time"], kind="stable")))


def unstated_wearers(
    population: PopulationStore, collar: Collar, stated: Sequence[Deployment], before: int, any_name: bool
) -> Iterator[Deployment]:
    """The deployments that the collar's fixes imply before a time, where none is `stated`.

    Fixes that go by the collar's own name imply one only with `any_name`, as they may be from the bench.
    """
    fixes = population.assigner(stated).assign(FIXES, take(collar.fixes, collar.fixes["time"] < before))
    own = [each for each in stated if each.device in collar.ids]
    implied = ~fixes["undeployed"]
    for each in own:
        implied &= (fixes["time"] < each.start) | (fixes["time"] >= each.end)
    if not any_name:
        is_collars = is_eui(collar.ids[0]) or np.isin(fixes["animal"], [*map(key_of, collar.ids)])
        implied &= ~((fixes["claimed"] == 0) & is_collars)
    times, animals = fixes["time"][implied], fixes["animal"][implied]
    # Between two stated deployments, the wearers divide the time at their first fixes.
    gaps = np.searchsorted(sorted(each.start for each in own), times)
    firsts = np.flatnonzero(np.diff(animals, prepend=0) | np.diff(gaps, prepend=-1)).tolist()
    if len(firsts) > MOST_WEARERS or len(set(times[firsts])) < len(firsts):
        return
    names = population.names.of(animals[firsts].tolist())
    for first, following in zip(firsts, [*firsts[1:], None], strict=False):
        time = int(times[first])
        opens_gap = not first or gaps[first - 1] != gaps[first]
        start = max((each.end for each in own if each.end <= time), default=EARLIEST) if opens_gap else time
        ends = [before, *(each.start for each in own if each.start > time), times[following] if following else LATEST]
        yield Deployment(collar.ids[0], names[int(animals[first])], start, int(min(ends)))


def newest_fixes(population: PopulationStore) -> Rows:
    """The last fix or sign of life of each animal."""
    heard = population.progress(INTAKE).everyone()
    heard = heard[heard["until"] > EARLIEST]
    if not len(heard):
        return FIXES.blank()
    return population.series(FIXES).read_each(heard["animal"], heard["until"], heard["until"])


def unstated_now(population: PopulationStore, stated: Sequence[Deployment]) -> list[Deployment]:
    """Each animal's newest collar, where its fixes name the two and no deployment does.

    It ends after its last fix if the collar has since been heard on another animal.
    """
    fixes = newest_fixes(population)
    fixes = take(fixes, (fixes["device"] != 0) & (fixes["device"] != fixes["animal"]) & ~fixes["undeployed"])
    names = population.names.of([*fixes["device"].tolist(), *fixes["animal"].tolist(), *fixes["claimed"].tolist()])
    worn = {(each.device, each.animal) for each in stated}
    rows = sorted(fixes[["time", "device", "claimed", "animal"]].tolist())
    last_heard = {device: time for time, device, *_ in rows}
    return sorted(
        {
            Deployment(names[device], names[animal], EARLIEST, LATEST if time == last_heard[device] else time + 1)
            for time, device, claimed, animal in rows
            if worn.isdisjoint([(names[device], names[animal]), (names.get(claimed, ""), names[animal])])
        }
    )


def _held_under(population: PopulationStore, name: str) -> Rows:
    holders = population.deployments.holders([key_of(name)]) | {key_of(name)}
    return join([population.series(FIXES).read(holder) for holder in sorted(holders)])


def _fixes_of_device(population: PopulationStore, device: str) -> Rows:
    held = _held_under(population, device)
    return take(held, held["device"] == key_of(device))
