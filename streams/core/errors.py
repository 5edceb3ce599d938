"""What the machinery refuses or cannot do. The message names the cause."""


class StoreError(Exception):
    pass


class BrokerError(Exception):
    pass


class ConflictError(Exception):
    """A change would contradict what is stored."""
