"""What the machinery refuses or cannot do. The message names the cause."""


class StoreError(Exception):
    """The store or a backup cannot be opened or used."""


class DatabaseError(StoreError):
    """The database has failed a transaction, as when it is away or its disk is full. Nothing of it is stored."""


class UnstorableError(DatabaseError):
    """The database refuses a value, so trying again is no use."""


class BrokerError(Exception):
    """Kafka cannot be reached, or its topics do not match the store."""


class ConflictError(Exception):
    """A change would contradict what is stored."""


class MergeError(ConflictError):
    """A change would join two animals' histories, and nobody has confirmed that."""


class LostOwnershipError(Exception):
    """Another process has taken over a lane, so this one may write no more of it."""


def may_pass(error: Exception) -> bool:
    """Whether an error lies with the machine or the database, so that the same work may succeed later."""
    return isinstance(error, MemoryError | OSError | DatabaseError) and not isinstance(error, UnstorableError)
