"""The HTTP side: the page for anyone who can reach it, and the valve for whoever has the token."""

import hmac
import ipaddress
import logging
import secrets
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request
from waitress import wasyncore
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher
from werkzeug.exceptions import HTTPException

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files.folder import replacing
from fieldcast.gateway.irrigation.orders import Irrigation
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.gateway.web.page import SPANS_DAYS, Page

MAX_BODY_BYTES = 256
MAX_CONNECTIONS = 100
MIN_TOKEN_LENGTH = 16
VALVE_PATH = "/valve"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def token_path(settings: GatewaySettings) -> Path:
    return settings.database.with_name(f"{settings.database.name}.token")


def load_token(settings: GatewaySettings) -> str:
    """The one in the settings, or else one kept beside the database for its owner alone."""
    if settings.token:
        return settings.token
    path = token_path(settings)
    if not path.exists():
        with replacing(path) as draft:
            draft.touch(0o600)
            draft.write_text(secrets.token_urlsafe(24) + "\n")
    try:
        token = path.read_text(errors="replace").strip()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(token) < MIN_TOKEN_LENGTH:
        raise InputError(
            f"The token in {path} is under {MIN_TOKEN_LENGTH} characters. Delete it to get a new one."
        )
    return token


def make_app(page: Page, irrigation: Irrigation | None, token: str, host: str) -> Flask:
    app = Flask(__name__)
    app.jinja_env.autoescape = True

    @app.before_request
    def check_host() -> None:
        # Otherwise a web site could read the page by pointing its own name at this computer.
        if _is_loopback(host) and not _is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(400, "This gateway answers only as localhost.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.get("/")
    def show() -> str:
        days = request.args.get("days", str(SPANS_DAYS[0]))
        if days not in map(str, SPANS_DAYS):
            abort(400, f"days is one of {', '.join(map(str, SPANS_DAYS))}.")
        return render_template("page.html.j2", **page.view(request.args.get("node"), int(days)))

    @app.get("/look.css")
    def look() -> Response:
        return Response(files("fieldcast.pages").joinpath("look.css").read_bytes(), mimetype="text/css")

    @app.post(VALVE_PATH)
    def command() -> dict[str, Any]:
        if not hmac.compare_digest(
            request.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()
        ):
            abort(401, "The token is missing or wrong.")
        if not irrigation:
            abort(409, "No valve is configured.")
        try:
            match request.get_json(force=True, silent=True):
                case {"action": "open", "minutes": int(minutes) | float(minutes)} if minutes is not True:
                    irrigation.open_by_hand(minutes)
                case {"action": "close"}:
                    irrigation.close_by_hand()
                case _:
                    abort(400, 'Send {"action": "open", "minutes": 10} or {"action": "close"}.')
        except InputError as error:
            abort(400, str(error))
        except sqlite3.Error as error:
            abort(503, f"Not opened, since the order cannot be stored: {error}.")
        return {"until": irrigation.order.until}

    return app


class _Server(TcpWSGIServer):
    """A valve command always gets a connection, and never queues behind requests for the page."""

    def __init__(self, app: Flask, channels: dict[int, Any], listener: socket.socket) -> None:
        self.valve_workers = ThreadedTaskDispatcher()
        self.valve_workers.set_thread_count(4)
        super().__init__(
            app,
            channels,
            _sock=listener,
            bind_socket=False,
            sockinfo=(listener.family, listener.type, listener.proto, listener.getsockname()),
            connection_limit=2 * MAX_CONNECTIONS,  # where waitress would stop accepting
            max_request_body_size=MAX_BODY_BYTES,
        )

    def handle_accept(self) -> None:
        super().handle_accept()
        if len(self.active_channels) > MAX_CONNECTIONS:
            next(iter(self.active_channels.values())).handle_close()  # the oldest

    def add_task(self, task: Any) -> None:
        is_command = getattr(task.requests[0], "path", None) == VALVE_PATH  # a malformed one has no path
        (self.valve_workers if is_command else self.task_dispatcher).add_task(task)


@contextmanager
def serving(app: Flask, host: str, port: int) -> Iterator[str]:
    """Yields the page's address."""
    is_six = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_six else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Set host or http_port."
        ) from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    channels: dict[int, Any] = {}
    server = _Server(app, channels, listener)
    thread = threading.Thread(target=server.run, name="page", daemon=True)
    thread.start()
    try:
        yield f"http://{f'[{host}]' if is_six else host}:{listener.getsockname()[1]}/"
    finally:
        server.task_dispatcher.shutdown()
        server.valve_workers.shutdown()
        # Its loop ends when no channel is left, and only its own thread may close them.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
