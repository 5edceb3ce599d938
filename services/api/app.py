"""Joins the routes, and serves them until SIGTERM."""

import logging
import mimetypes
import socket
from importlib.metadata import version
from types import FrameType

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ethostream.services.api import (
    alerts,
    chart_data,
    files,
    imports,
    ingest,
    management,
    operations,
    results,
    set_up,
    stream,
    tokens,
)
from ethostream.services.api.browser_rules import BrowserRules
from ethostream.services.api.limits import BodyLimit
from ethostream.services.base.errors import InputError, UnavailableError
from ethostream.services.inputs.records.arrivals import describe
from ethostream.services.inputs.records.gathering import Gathering
from ethostream.services.server.listening import address_of
from ethostream.services.server.service import Service
from ethostream.services.views.console import assets
from ethostream.streams.core.errors import BrokerError, ConflictError, DatabaseError, UnstorableError

RETRY_AFTER_S = 10
UNAVAILABLE = UnavailableError, BrokerError, DatabaseError

log = logging.getLogger(__name__)


def build_app(service: Service) -> FastAPI:
    app = FastAPI(title="Ethostream", version=version("ethostream"), openapi_url=None, redirect_slashes=False)
    app.state.service, app.state.ingest_tokens = service, {}
    app.state.gathering = Gathering(service.gateway)
    # Routes are tried in turn, so the busiest come first. The results' last one takes any name.
    for module in (ingest, operations, set_up, tokens, management, alerts, files, imports, chart_data, stream, results):
        app.include_router(module.router)
    _add_console(app)
    app.add_middleware(BodyLimit)
    app.add_middleware(_compressing_reads)
    app.add_middleware(BrowserRules, tiles=lambda: service.site.tiles)
    for kind in (*UNAVAILABLE, ConflictError, InputError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return app


def _compressing_reads(app: ASGIApp) -> ASGIApp:
    """Only a GET has a long answer, and a webhook is spared the look at its headers."""
    compressing = GZipMiddleware(app, minimum_size=4096, compresslevel=2)
    return lambda scope, receive, send: (compressing if scope.get("method") == "GET" else app)(scope, receive, send)


def _add_console(app: FastAPI) -> None:
    """Its files hold no data, so they need no token."""
    # Windows may have another type on record, and a browser then refuses the modules.
    mimetypes.add_type("text/javascript", ".js")
    app.add_route("/", lambda request: FileResponse(assets.OWN / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=assets.OWN))
    app.mount("/leaflet", StaticFiles(directory=assets.LEAFLET))


def _refuse(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": describe(error.errors()[0])}, 422)
    if isinstance(error, ConflictError | InputError):
        return JSONResponse({"detail": str(error)}, 409 if isinstance(error, ConflictError) else 422)
    if isinstance(error, UnstorableError):
        return JSONResponse({"detail": f"the store cannot take this value: {error}"}, 422)
    return JSONResponse({"detail": str(error)}, 503, {"Retry-After": str(RETRY_AFTER_S)})


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        # An access log would hold the tokens that devices put in their URLs.
        options = uvicorn.Config(build_app(service), log_config=None, access_log=False, timeout_graceful_shutdown=10)
        super().__init__(options)
        self.service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Event streams end, and requests that are under way are answered."""
        self.should_exit = self.service.stopping = True


def serve(service: Service, listener: socket.socket) -> None:
    service.site.listening = address_of(listener)
    with service.running():
        log.info("listening on http://%s:%d", *listener.getsockname()[:2])
        if link := service.site.first_link():
            print(f"\nOpen this link to set the service up. It works once, within a day:\n\n    {link}\n", flush=True)
        Server(service).run([listener])
    log.info("stopped")
