"""Connects to Redis, directly or through Sentinel. No message here holds a secret."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.exceptions import RedisError

from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.settings import LedgerSettings
from aspectstream.stream.security import read_secret

SOCKET_SECONDS = 10
_SENTINEL = "+sentinel"
_SENTINEL_PORT = 26379


@asynccontextmanager
async def connect_redis(settings: LedgerSettings) -> AsyncIterator[Redis]:
    options: dict[str, Any] = {"socket_timeout": SOCKET_SECONDS, "decode_responses": True}
    if password := read_secret(None, settings.redis_password_file):
        options["password"] = password

    async with AsyncExitStack() as stack:
        try:
            url = urlsplit(settings.redis)
            # Part of such a password would pass for the host, which errors name.
            if "@" in "".join(url[2:]):
                raise ValueError
            if url.scheme.endswith(_SENTINEL):
                redis = _through_sentinel(settings.redis, options, stack)
            else:
                redis = Redis.from_url(settings.redis, **options)
        except (TypeError, ValueError):
            raise SettingsError(
                "--redis must be a URL such as redis://127.0.0.1:6379/0 or "
                "redis+sentinel://one:26379,two:26379/MASTER/0, with its password URL-encoded"
            ) from None
        try:
            yield await stack.enter_async_context(redis)
        except RedisError as error:
            raise AspectstreamError(f"Redis: {error}") from error


def _through_sentinel(text: str, options: dict[str, Any], stack: AsyncExitStack) -> Redis:
    url = urlsplit(text)
    login, at, hosts = url.netloc.rpartition("@")
    _, master, *database = url.path.split("/")
    scheme = url.scheme.removesuffix(_SENTINEL)
    parsed: dict[str, Any] = {
        **parse_url(f"{scheme}://{login}{at}master/{''.join(database)}?{url.query}")
    }

    own = {name: parsed.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    tls = {name: value for name, value in parsed.items() if name.startswith("ssl_")}
    tls |= {"ssl": True} if parsed.pop("connection_class", None) else {}
    addresses = (urlsplit(f"//{host}") for host in hosts.split(","))
    sentinel = Sentinel(
        [(address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=own | tls | {"socket_timeout": SOCKET_SECONDS},
    )
    for client in sentinel.sentinels:
        stack.push_async_callback(client.aclose)
    del parsed["host"]
    redis: Redis = sentinel.master_for(master, **options | parsed | tls)
    return redis
