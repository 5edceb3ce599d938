"""HTTP as the pollers and notifications use it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from ethostream.services.base.errors import RemoteError

TIMEOUT = httpx.Timeout(300, connect=20)
USUAL_LIMIT_S = 600
USUAL_RETRY_S, LONGEST_RETRY_S = 15, 3600


@contextmanager
def client(
    timeout: httpx.Timeout | float = TIMEOUT, within_s: float = USUAL_LIMIT_S, **options: Any
) -> Iterator[httpx.Client]:
    """Give a client that is closed after `within_s`, as a timeout never ends an answer that comes a byte at a time."""
    expired = threading.Event()
    try:
        with httpx.Client(timeout=timeout, **options) as opened:

            def expire() -> None:
                expired.set()
                opened.close()

            timer = threading.Timer(within_s, expire)
            timer.daemon = True
            timer.start()
            try:
                yield opened
            finally:
                timer.cancel()
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
        if expired.is_set():
            raise RemoteError(f"the server has not finished its answer in {within_s:g} s") from None
        if isinstance(error, RuntimeError):
            raise
        raise RemoteError(f"the request failed: {type(error).__name__}") from None


def check(response: httpx.Response) -> httpx.Response:
    if response.status_code == 429:
        wait = response.headers.get("Retry-After", "")
        asked_s = min(float(wait), LONGEST_RETRY_S) if wait.isdecimal() else USUAL_RETRY_S
        raise RemoteError("the server asks for fewer requests", asked_s)
    if response.status_code in (401, 403):
        raise RemoteError(
            f"the server refused the user name and password, the token or the access ({response.status_code})"
        )
    if not response.is_success:
        raise RemoteError(f"the server answered {response.status_code} {response.reason_phrase}")
    return response
