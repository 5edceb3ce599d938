"""Changes that reach back into a population's stored records and results.

Each is a message to the intake, left in the store's queue, so it takes its turn with the records that are arriving.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, select, update

from ethostream.streams.core.assignment import Deployment
from ethostream.streams.core.messages import Envelope, Recompute, Review, Withdrawal, encode
from ethostream.streams.core.records import RECORD_STREAMS
from ethostream.streams.core.rows import EARLIEST, LATEST, key_of
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime import routing
from ethostream.streams.store import catalogue, events, queue, registry, schema
from ethostream.streams.store.alert_tables import alerts, mutes, told
from ethostream.streams.store.database import load_number, upsert


def deploy(db: Connection, population: int, added: Sequence[Deployment]) -> None:
    renames = registry.load_renames(db, population)
    named = {each._replace(animal=renames.get(each.animal, each.animal)) for each in added}
    if new := named - set(registry.load_deployments(db, population)):
        registry.add_deployments(db, population, new)
        _review_devices(db, population, new)


def undeploy(db: Connection, population: int, removed: Deployment) -> None:
    registry.remove_deployment(db, population, removed)
    _review_devices(db, population, [removed])


def set_fate(db: Connection, population: int, animal: str, fate: registry.Fate | None) -> None:
    registry.set_fate(db, population, animal, fate)
    _review(db, population, [key_of(animal)])


def withdraw(db: Connection, withdrawal: Withdrawal) -> None:
    queue.put(db, [routing.to_intake(withdrawal, load_number(db, "partitions"))])


def rename_animal(db: Connection, population: int, old: str, new: str, now: int) -> None:
    """`new` must be no other animal's. The records follow, and the results are computed again."""
    renames = registry.load_renames(db, population) | {old: new}
    kept = {former: new if present == old else present for former, present in renames.items() if former != new}
    registry.save_renames(db, population, kept)
    for table in (mutes, schema.deletions):
        db.execute(delete(table).where(table.c.population == population, table.c.animal == key_of(new)))
    for table in (alerts, mutes, schema.animals, schema.memberships, schema.deployments, schema.rejections):
        own = (table.c.population == population, table.c.animal == key_of(old))
        db.execute(update(table).where(*own).values(animal=key_of(new)))
    registry.set_attributes(db, population, new, {})
    # Until its rows have left the old name, they must open no alert under it.
    upsert(db, schema.deletions, [(population, key_of(old), now)])
    _review(db, population, [key_of(old)])


def delete_animal(db: Connection, population: int, name: str, now: int) -> None:
    """Its records go, also those that are still on their way, and with them its results.

    Its name stays, for the messages that say so. Its deployments end but stay, or those records would come back under
    their device's name.
    """
    animal, deployments = key_of(name), schema.deployments
    for stream in RECORD_STREAMS:
        withdraw(db, Withdrawal(population, stream, animal, EARLIEST, LATEST))
    told_of = select(alerts.c.id).where(alerts.c.population == population, alerts.c.animal == animal)
    db.execute(delete(told).where(told.c.alert.in_(told_of)))
    for table in (alerts, mutes, schema.animals, schema.memberships, schema.origins, schema.rejections):
        db.execute(delete(table).where(table.c.population == population, table.c.animal == animal))
    running = (deployments.c.population == population, deployments.c.animal == animal, deployments.c.end > now)
    db.execute(delete(deployments).where(*running, deployments.c.start >= now))
    db.execute(update(deployments).where(*running).values(end=now))
    renames = registry.load_renames(db, population)
    for called in (name, *(former for former, present in renames.items() if present == name)):
        events.forget_animal(db, population, called)
        upsert(db, schema.deletions, [(population, key_of(called), now)])
    registry.save_renames(db, population, {former: present for former, present in renames.items() if present != name})


def reprocess(db: Connection, population: int, profile: str) -> None:
    """Drop all results, and compute them again from the records under this profile."""
    heads, checkpoints = schema.heads, schema.checkpoints
    db.execute(update(schema.populations).where(schema.populations.c.id == population).values(profile=profile))
    for chunks in (schema.chunks, schema.open_chunks):
        db.execute(delete(chunks).where(chunks.c.population == population, chunks.c.stream.not_in(RECORD_STREAMS)))
    db.execute(delete(heads).where(heads.c.population == population, heads.c.stage != INTAKE))
    db.execute(delete(checkpoints).where(checkpoints.c.population == population))
    catalogue.note_change(db, population)
    recompute(db, population)


def recompute(db: Connection, population: int, since: int = EARLIEST) -> None:
    payload = encode(Recompute(population, since))
    queue.put(db, (Envelope(INTAKE, partition, payload) for partition in range(load_number(db, "partitions"))))


def drop_alerts(db: Connection, population: int, keep: Iterable[str]) -> None:
    """Those of jobs that no longer run would stay open for ever."""
    dropped = (alerts.c.population == population, alerts.c.origin.not_in(list(keep)))
    db.execute(delete(told).where(told.c.alert.in_(select(alerts.c.id).where(*dropped))))
    db.execute(delete(alerts).where(*dropped))


def _review_devices(db: Connection, population: int, changed: Iterable[Deployment]) -> None:
    """A deployment's device may be what its records gave as their device, or as their animal."""
    origins = schema.origins
    for device in {key_of(each.device) for each in changed}:
        holders = select(origins.c.animal).where(origins.c.population == population, origins.c.origin == device)
        _review(db, population, {device, *db.scalars(holders)})


def _review(db: Connection, population: int, animals: Iterable[int]) -> None:
    partitions = load_number(db, "partitions")
    queue.put(db, (routing.to_intake(Review(population, animal), partitions) for animal in animals))
