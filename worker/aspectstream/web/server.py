"""Serves the app beside the worker, on the same event loop, so that a blocked loop shows."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from ipaddress import ip_address

import uvicorn

from aspectstream.errors import SettingsError
from aspectstream.settings import LedgerSettings, WebSettings
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.store import Store
from aspectstream.stream.vitals import Vitals
from aspectstream.web.access import Access
from aspectstream.web.app import build_app

log = logging.getLogger(__name__)

USUAL_PORT = 8377


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are the worker's, which keeps answering probes while it drains."""
        return nullcontext()


@asynccontextmanager
async def serve(
    settings: WebSettings, ledger: LedgerSettings, output_topic: str, vitals: Vitals | None
) -> AsyncIterator[str]:
    """Yields the dashboard's URL. With no vitals there is no worker, and so no metrics."""
    with _listen(settings) as listener:
        # Otherwise each answer on a connection that is kept open waits 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port, *_ = listener.getsockname()
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        access = Access(settings.http_token, on_loopback=ip_address(host).is_loopback)
        if access.is_closed:
            log.warning("Only health and metrics are on %s: the dashboard needs a token", url)
        else:
            log.info("Dashboard: %s", url)

        async with connect_redis(ledger) as redis:
            app = build_app(Store(redis, output_topic), access, vitals)
            config = uvicorn.Config(
                app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=1
            )
            server = _Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield url
            finally:
                server.should_exit = True
                await serving


def _listen(settings: WebSettings) -> socket.socket:
    host = settings.http_host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if settings.http_port is None:
        # Several workers may share a machine.
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family)
    try:
        return socket.create_server((host, settings.http_port or 0), family=family)
    except OSError as error:
        raise SettingsError(f"cannot listen for HTTP: {error.strerror}") from None
