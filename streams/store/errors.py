"""The databases' errors, as ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DataError, DBAPIError

from ethostream.streams.core.errors import DatabaseError, UnstorableError


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise (UnstorableError if isinstance(error, DataError) else DatabaseError)(str(error.orig)) from error
