"""Changes to who wears which collar. Each is planned on a snapshot, so that it can first say what it would do."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ethostream.services.base import clock
from ethostream.services.base.clock import Time
from ethostream.services.base.strict import Device, Name, Strict
from ethostream.services.base.wording import counted
from ethostream.services.pipeline.topology import plan_for
from ethostream.services.populations.collars import Collar, find_collar, newest_fixes, unstated_now, unstated_wearers
from ethostream.streams.core.assignment import Deployment, check_deployments, named_by
from ethostream.streams.core.errors import ConflictError, MergeError
from ethostream.streams.core.records import FIXES
from ethostream.streams.core.rows import EARLIEST, LATEST, Rows, join, key_of
from ethostream.streams.store.database import PopulationHandle
from ethostream.streams.store.population import PopulationStore


class DeploymentChange(Strict):
    """One deployment, as a person gives it."""

    device: Device
    animal: Name
    start: Time | None = None
    end: Time | None = None

    def deployment(self) -> Deployment:
        start, end = EARLIEST if self.start is None else self.start, LATEST if self.end is None else self.end
        return Deployment(self.device, self.animal, start, end)


class Redeployment:
    """A population's deployments as they would be after some changes. Nothing is stored until `apply`."""

    def __init__(self, population: PopulationStore) -> None:
        self.population, self.generation = population, population.generation().changes
        self.before = population.deployments.all()
        self.after = list(self.before)
        self.collars: dict[str, Collar] = {}
        self.merges: list[str] = []
        """Warnings of two histories that would become one."""

    def add(self, changes: Sequence[DeploymentChange], move: bool) -> None:
        """Add deployments. To `move` a collar takes it from whoever has it in that time; else an overlap is refused."""
        self.population.animals.refuse_former_names(change.animal for change in changes)
        stored = set(self.before)
        for new in sorted({change.deployment() for change in changes}, key=lambda each: (each.start, each.end)):
            if new in stored and not move and new in self.after:
                continue
            collar, new = self._collar_of(new)
            if move or new.end == LATEST:
                implied = list(unstated_wearers(self.population, collar, self.after, new.start, any_name=move))
                # To date an animal's own deployment says that it did not wear the collar just before.
                self.after += [
                    each._replace(device=new.device)
                    for each in implied
                    if (each.animal, each.end) != (new.animal, new.start)
                ]
            self._warn_of_a_merge(collar, new)
            self.after = [*(rest for each in self.after for rest in _remainder(each, new, move)), new]

    def edit(self, device: str, start: int | None, change: DeploymentChange, animal: str | None = None) -> None:
        """Correct a deployment. Where a move joins it to the one before or after, that one follows.

        With no `start`, it is the one that has none, or else the last of the `animal`, by default the change's.
        """
        self.population.animals.refuse_former_names([change.animal])
        if start is None and not any(each.device == device and each.start == EARLIEST for each in self.after):
            start = self.last_of(device, animal or change.animal).start
        (old,) = self._take_out(device, EARLIEST if start is None else start)
        _, new = self._collar_of(change.deployment())
        self.after = [_joined(each, old, new) if each.device == new.device else each for each in self.after] + [new]

    def remove(self, device: str, start: int | None, move: bool) -> None:
        """Remove one deployment, or all of a collar's. To take back a `move` gives its time to the wearer before."""
        for old in self._take_out(device, start):
            self.after = [
                each._replace(end=old.end) if move and (each.device, each.end) == (old.device, old.start) else each
                for each in self.after
            ]

    def last_of(self, device: str, animal: str) -> Deployment:
        """An animal's last deployment of a collar. One that only its fixes imply is stated now."""
        collar, wanted = self._collar_of(Deployment(device, animal, EARLIEST))
        if not any(each[:2] == wanted[:2] for each in self.after):
            implied = list(unstated_wearers(self.population, collar, self.after, LATEST, any_name=True))
            self.after += [each._replace(device=wanted.device) for each in implied]
        if not (found := [each for each in self.after if each[:2] == wanted[:2]]):
            raise ConflictError(f"{animal} has no deployment of {device}")
        return max(found)

    def effects(self) -> list[str]:
        """What the change does to the stored fixes, and what a person should know before making it."""
        check_deployments(self.after)
        fixes = join([FIXES.blank(), *{collar.ids[0]: collar.fixes for collar in self.collars.values()}.values()])
        old, new = (_users(self.population, each, fixes) for each in (self.before, self.after))
        names, said = self._names([*np.unique(old).tolist(), *np.unique(new).tolist()]), []
        moves = Counter(zip(old[old != new].tolist(), new[old != new].tolist(), strict=True))
        for (source, target), count in moves.most_common():
            amount = counted(count, "fix", "fixes")
            if source and target:
                said.append(f"It moves {amount} from {names[source]} to {names[target]}.")
            elif source:
                said.append(f"It takes {amount} of {names[source]} out of use.")
            else:
                said.append(f"It gives {amount} that no animal had to {names[target]}.")
        worn = {(each.device, each.animal) for each in self.after}
        said += [
            f"It removes the deployment of {each.device} on {each.animal}."
            for each in self.before
            if not any((name, each.animal) in worn for name in self._ids_of(each.device))
        ]
        return said or ["It moves no stored fix."]

    def warnings(self) -> list[str]:
        """What makes the change look like a mistake."""
        worn = {each.device for each in self.after} - {each.device for each in self.before}
        unheard = [called for called, collar in self.collars.items() if not len(collar.fixes) and called in worn]
        heard = newest_fixes(self.population) if unheard else FIXES.blank()
        known = self.population.names.of([*heard["device"].tolist(), *named_by(heard).tolist()]).values()
        return [
            *self.merges,
            *(
                f"No fix has come from {called} yet."
                + "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(called, list(known), 1))
                for called in unheard
            ),
        ]

    def apply(self, population: PopulationStore) -> None:
        """Store the change, in a transaction that finds the population as it was planned on."""
        for each in set(self.before) - set(self.after):
            population.deployments.remove(each)
        population.deployments.add(self.after)
        if population.retention.horizon().frozen_before > EARLIEST:
            outputs = plan_for(population.config(versions_of=())).outputs.values()
            for old, new, since, until in self._handovers(population):
                for stream in outputs:
                    population.hand_over(stream, old, new, since, until)

    def _collar_of(self, deployment: Deployment) -> tuple[Collar, Deployment]:
        """Find its collar. Where that has deployments by another name, all come under the collar's own id."""
        called = deployment.device
        if called not in self.collars:
            self.collars[called] = find_collar(self.population, called, self.after)
        collar = self.collars[called]
        if all(each.device == called or each.device not in collar.ids for each in self.after):
            return collar, deployment
        own = collar.ids[0]
        self.after = [each._replace(device=own) if each.device in collar.ids else each for each in self.after]
        return collar, deployment._replace(device=own)

    def _take_out(self, device: str, start: int | None) -> list[Deployment]:
        _, wanted = self._collar_of(Deployment(device, "", EARLIEST))
        found = [each for each in self.after if each.device == wanted.device and start in (None, each.start)]
        if not found:
            raise ConflictError(f"there is no such deployment of {device}")
        self.after = [each for each in self.after if each not in found]
        return found

    def _warn_of_a_merge(self, collar: Collar, new: Deployment) -> None:
        wearer, others = key_of(new.animal), np.unique(collar.fixes["animal"]).tolist()
        if new.start > EARLIEST or not others or wearer in others or wearer in named_by(collar.fixes):
            return
        if self.population.series(FIXES).last_time(wearer) > EARLIEST:
            self.merges.append(
                f"{new.animal} has fixes of its own, and with no start it gets all {len(collar.fixes):,} of "
                f"{new.device} too, which joins two histories."
            )

    def _handovers(self, population: PopulationStore) -> Iterator[tuple[int, int, int, int]]:
        """The old and the new wearer of each stretch of time that changes hands, by a collar's oldest kept fix."""
        times = {EARLIEST, *(time for each in {*self.before} ^ {*self.after} for time in each[2:])} - {LATEST}
        starts = sorted(times)
        for collar in self.collars.values():
            probes = np.repeat(collar.fixes[:1], len(starts))
            probes["time"] = starts[: len(probes)]
            old, new = (_users(population, each, probes).tolist() for each in (self.before, self.after))
            for source, target, since, until in zip(old, new, starts, [*starts[1:], LATEST], strict=False):
                if source and target and source != target:
                    yield source, target, since, until

    def _ids_of(self, device: str) -> list[str]:
        return next((collar.ids for collar in self.collars.values() if device in collar.ids), [device])

    def _names(self, keys: Sequence[int]) -> dict[int, str]:
        return self.population.names.of(keys) | {key_of(each.animal): each.animal for each in self.after}


def redeploy(handle: PopulationHandle, change: Callable[[Redeployment], None], merge: bool = False) -> None:
    """Plan a change and store it. One that joins two histories is refused unless the caller says `merge`."""
    while True:
        # Planning reads whole tracks, for which no other writer should wait.
        with handle.reading() as population:
            change(plan := Redeployment(population))
        if plan.merges and not merge:
            raise MergeError(f"{plan.merges[0]} Give its start, or add merge=true")
        with handle.writing() as population:
            if population.generation().changes == plan.generation:
                return plan.apply(population)


def preview(handle: PopulationHandle, change: Callable[[Redeployment], None]) -> dict[str, list[str]]:
    """Say what a change would do, and store nothing."""
    with handle.reading() as population:
        change(plan := Redeployment(population))
        return {"effects": plan.effects(), "warnings": plan.warnings()}


def list_deployments(population: PopulationStore, unstated: bool = False) -> list[dict[str, Any]]:
    """The stated deployments; or with `unstated`, those that the newest fixes imply too, and which is which."""
    stated = population.deployments.all()
    if not unstated:
        return [deployment_json(each) for each in stated]
    listed = sorted([*((each, True) for each in stated), *((each, False) for each in unstated_now(population, stated))])
    return [deployment_json(each) | {"stated": is_stated} for each, is_stated in listed]


def deployment_json(deployment: Deployment) -> dict[str, Any]:
    times = {"start": clock.format_time(deployment.start), "end": clock.format_time(deployment.end)}
    return deployment._asdict() | times


def _remainder(old: Deployment, new: Deployment, move: bool) -> Iterator[Deployment]:
    """What is left of a deployment beside a new one."""
    if old.device != new.device or old.end <= new.start or new.end <= old.start:
        yield old
    elif not move:
        yield from [old] if old.start != new.start else []
    elif old.start < new.start:
        yield old._replace(end=new.start)
    elif old.start > new.start and old.end > new.end:
        yield old._replace(start=new.end)


def _joined(neighbour: Deployment, old: Deployment, new: Deployment) -> Deployment:
    if neighbour.end == old.start:
        return neighbour._replace(end=new.start)
    return neighbour._replace(start=new.end) if neighbour.start == old.end else neighbour


def _users(population: PopulationStore, deployments: Sequence[Deployment], fixes: Rows) -> Rows:
    """The animal that would use each fix, or 0."""
    assigned = population.assigner(deployments).assign(FIXES, fixes)
    return np.where(assigned["undeployed"], 0, assigned["animal"])
