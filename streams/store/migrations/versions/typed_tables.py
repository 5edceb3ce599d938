"""Typed tables in place of `memos`, plainer names, and checkpoints that are known by a literal version."""

import json
import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "typed_tables"
down_revision = "1"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TABLES = {
    "heads": "progress",
    "horizons": "retention",
    "findings": "job_results",
    "told": "notified_alerts",
    "letters": "outbox",
}
FITS = {
    "time of the last fit of speeds": ("smoother", "time", int),
    "digest of the classifier's examples": ("classifier", "sample_digest", str),
    "time of the classifier's last drift": ("classifier", "drift_noticed", int),
}


def upgrade() -> None:
    _rename()
    # A change of profile deleted all checkpoints, so each that is stored is of the release's own states.
    op.execute("UPDATE checkpoints SET state_version = 1")
    op.add_column("lanes", sa.Column("reads_reference_data", sa.Boolean))
    op.execute("UPDATE lanes SET reads_reference_data = (stage = 'watch')")
    op.add_column("job_results", sa.Column("input_digest", TEXT))

    tables = _create_tables()
    rows: dict[tuple[str, tuple[Any, ...]], dict[str, Any]] = {}
    for population, name, text in op.get_bind().execute(sa.text("SELECT population, name, value FROM memos")).all():
        for table, keys, values in _typed(name, text):
            rows.setdefault((table, (population, *keys)), {}).update(values)
    for (table, keys), values in rows.items():
        named = dict(zip(tables[table].primary_key.columns.keys(), keys, strict=True))
        op.get_bind().execute(tables[table].insert().values(named | values))
    op.drop_table("memos")


def _rename() -> None:
    for index in ("dirty_heads", "told_by_thread", "letters_due"):
        op.drop_index(index)
    for old, new in TABLES.items():
        op.rename_table(old, new)
    op.alter_column("progress", "latest_turn", new_column_name="latest_sequence")
    op.alter_column("job_results", "finding", new_column_name="document")
    op.alter_column("checkpoints", "signature", new_column_name="state_version")
    op.execute("UPDATE numbers SET name = 'sequence' WHERE name = 'turn'")
    dirty = sa.text("dirty_from IS NOT NULL")
    op.create_index("dirty_progress", "progress", ["stage", "dirty_from"], sqlite_where=dirty, postgresql_where=dirty)
    op.create_index("notified_by_thread", "notified_alerts", ["receiver", "thread"])
    op.create_index("outbox_due", "outbox", ["receiver", "next_attempt"])


def _create_tables() -> dict[str, sa.Table]:
    def create(name: str, keys: list[str], nullable: bool = False, **values: Any) -> sa.Table:
        return op.create_table(
            name,
            sa.Column("population", sa.Integer, primary_key=True, autoincrement=False),
            *(sa.Column(key, TEXT, primary_key=True) for key in keys),
            *(sa.Column(column, kind, nullable=nullable) for column, kind in values.items()),
        )

    number = sa.BigInteger
    created = (
        create("renames", ["former"], present=TEXT),
        create("fits", ["stage"], True, time=number, sample_size=number, sample_digest=TEXT, drift_noticed=number),
        create("feed_cursors", ["feed", "name"], position=number),
        create("feed_files", ["feed", "file"], size=number, modified_ns=number),
        create("published_events", [], event=number),
        create("digests", ["receiver"], date=TEXT),
    )
    return {table.name: table for table in created}


def _typed(name: str, text: str) -> Iterator[tuple[str, tuple[str, ...], dict[str, Any]]]:
    """The table, keys and values of each row that a memo becomes. A job's digest is left, and so it runs once more."""
    if name == "renamed animals":
        yield from (("renames", (former,), {"present": present}) for former, present in json.loads(text).items())
    elif name in FITS:
        stage, column, kind = FITS[name]
        yield "fits", (stage,), {column: kind(text)}
    elif name == "tracker fit":
        fit = json.loads(text)
        values = {"time": fit["time"], "sample_size": fit["size"], "sample_digest": " ".join(fit["hashes"])}
        yield "fits", ("tracker",), values
    elif name == "published events":
        yield "published_events", (), {"event": int(text)}
    elif name.startswith("digest for "):
        yield "digests", (name.removeprefix("digest for "),), {"date": text}
    elif file := re.fullmatch(r"""(?s)(folder .*?): (['"].*)""", name):
        size, modified_ns = map(int, text.split())
        yield "feed_files", file.groups(), {"size": size, "modified_ns": modified_ns}
    elif text and (cursor := re.fullmatch(r"(?s)(.*): (polled|checkpoint|sensor \d+)", name)):
        yield "feed_cursors", cursor.groups(), {"position": int(text)}
