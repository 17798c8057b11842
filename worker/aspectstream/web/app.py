"""The routes. Health and metrics are open to all; the rest is guarded."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis.exceptions import RedisError

from aspectstream.stream.store import Store
from aspectstream.stream.vitals import Vitals
from aspectstream.web import api
from aspectstream.web.access import Access
from aspectstream.web.metrics import build_registry

_FILES = {path.name: path for path in Path(__file__).parent.glob("static/*")}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def build_app(store: Store, access: Access, vitals: Vitals | None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title="aspectstream", version="1", openapi_url=None)
    app.state.store = store
    if vitals:
        app.include_router(_probes(vitals))
    guard = [Depends(access.check)]
    app.include_router(api.router, dependencies=guard)

    @app.get("/api/openapi.json", dependencies=guard, include_in_schema=False)
    async def openapi() -> Response:
        return JSONResponse(app.openapi())

    @app.get("/", dependencies=guard, include_in_schema=False)
    @app.get("/static/{name}", dependencies=guard, include_in_schema=False)
    async def file(name: str = "index.html") -> Response:
        if name not in _FILES:
            raise HTTPException(404)
        return FileResponse(_FILES[name])

    @app.exception_handler(RedisError)
    async def redis_is_down(*_: object) -> Response:
        return JSONResponse({"detail": "Redis does not answer."}, 503)

    @app.middleware("http")
    async def add_headers(
        request: Request, respond: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    return app


def _probes(vitals: Vitals) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    registry = build_registry(vitals)

    def answer(trouble: str | None) -> Response:
        return PlainTextResponse(f"{trouble or 'ok'}\n", 503 if trouble else 200)

    @router.get("/health/live")
    async def live() -> Response:
        return answer(vitals.why_not_live())

    @router.get("/health/ready")
    async def ready() -> Response:
        return answer(vitals.why_not_ready())

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router
