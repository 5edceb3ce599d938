"""A store that lasts for one run."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ethostream.streams.store.database import Store


@contextmanager
def temporary_store(partitions: int = 1, prefix: str = "ethostream-") -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(prefix=prefix) as folder,
        closing(Store(f"sqlite:///{folder}/store.db", partitions=partitions, durable=False)) as store,
    ):
        yield store
