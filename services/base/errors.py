"""Failures that are reported in one line."""


class InputError(Exception):
    """A file, a profile or an option cannot be used. The message names it and the cause."""


class UnavailableError(Exception):
    """The service cannot take records now. Their sender should try again."""


class RemoteError(Exception):
    """The other side refused or failed. The message holds no address and no secret."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
