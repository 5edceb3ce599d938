"""HTTP as the pollers and notifications use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from ethostream.services.base.errors import RemoteError

TIMEOUT = httpx.Timeout(300, connect=20)
USUAL_RETRY_S = 15


@contextmanager
def client(timeout: httpx.Timeout | float = TIMEOUT, **options: Any) -> Iterator[httpx.Client]:
    try:
        with httpx.Client(timeout=timeout, **options) as opened:
            yield opened
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RemoteError(f"the request failed: {type(error).__name__}") from None


def check(response: httpx.Response) -> httpx.Response:
    if response.status_code == 429:
        wait = response.headers.get("Retry-After", "")
        raise RemoteError("the server asks for fewer requests", int(wait) if wait.isdecimal() else USUAL_RETRY_S)
    if response.status_code in (401, 403):
        raise RemoteError(
            f"the server refused the user name and password, the token or the access ({response.status_code})"
        )
    if not response.is_success:
        raise RemoteError(f"the server answered {response.status_code} {response.reason_phrase}")
    return response
