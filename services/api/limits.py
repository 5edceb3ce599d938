"""How much one request may send or ask for."""

from typing import Annotated

from fastapi import HTTPException, Query
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY_BYTES = 8_000_000
LARGEST_FILE_BYTES = 200_000_000
FILE_ROUTES = ("/files", "/files/preview")
LONGEST_LIST = 10_000

PageSize = Annotated[int, Query(ge=1, le=LONGEST_LIST)]


class BodyLimit:
    """Refuses a body by its stated length before reading any, and else as soon as it has grown too long."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        read, largest = 0, LARGEST_FILE_BYTES if scope.get("path", "").endswith(FILE_ROUTES) else LARGEST_BODY_BYTES

        async def limited() -> Message:
            nonlocal read
            if int(Headers(scope=scope).get("content-length", 0)) <= largest:
                message = await receive()
                read += len(message.get("body", b""))
                if read <= largest:
                    return message
            raise HTTPException(413, f"the body is larger than {largest:,} bytes")

        await self.app(scope, limited if scope["type"] == "http" else receive, send)
