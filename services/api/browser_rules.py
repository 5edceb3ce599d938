"""Headers that keep other sites out of the console, and the console from running or fetching what is not its own."""

from collections.abc import Callable
from functools import cache

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ethostream.services.views.console.tiles import Tiles


class BrowserRules:
    """No answer has a CORS header or sets a cookie, so another site has no credential to borrow."""

    def __init__(self, app: ASGIApp, tiles: Callable[[], Tiles | None]) -> None:
        self.app, self.tiles = app, tiles

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            # A webhook's answer has no headers but its length of nothing, and so nothing to protect.
            if message["type"] == "http.response.start" and message.get("headers") != [(b"content-length", b"0")]:
                # Positions stay out of the browser's cache, and the console's files are checked after an upgrade.
                caching = "no-store" if scope["path"].startswith("/api/") else "no-cache"
                MutableHeaders(scope=message).update(_headers(self.tiles()) | {"Cache-Control": caching})
            await send(message)

        await self.app(scope, receive, marked)


@cache
def _headers(tiles: Tiles | None) -> dict[str, str]:
    policy = (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'",
        f"img-src 'self' data: {tiles.origin if tiles else ''}".strip(),
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    )
    return {
        "Content-Security-Policy": "; ".join(policy),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
