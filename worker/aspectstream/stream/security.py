"""How Kafka's clients connect and log in. No message here holds a secret."""

import asyncio
import ssl
from contextlib import closing
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any

import httpx
from aiokafka.abc import AbstractTokenProvider
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaConnectionError,
    KafkaError,
    SaslAuthenticationFailed,
)
from aiokafka.protocol.admin import ListGroupsRequest
from faststream import security
from faststream.kafka.security import parse_security

from aspectstream.errors import SettingsError
from aspectstream.settings import KafkaSettings

_PASSWORD_LOGINS = {
    "plain": security.SASLPlaintext,
    "scram-sha-256": security.SASLScram256,
    "scram-sha-512": security.SASLScram512,
}
_LOGIN_SECONDS = 10


def read_secret(value: str | None, file: Path | None) -> str | None:
    try:
        return file.read_text("utf-8").strip() if file else value
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f"cannot read the secret in {file}: {type(error).__name__}") from None


def broker_options(settings: KafkaSettings) -> dict[str, Any]:
    """For FastStream."""
    return {"security": _security(settings)} | _common_options(settings)


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """For the clients that we make ourselves."""
    return {"bootstrap_servers": settings.kafka.split(",")} | _connection_options(settings)


async def check_login(settings: KafkaSettings) -> None:
    """aiokafka would report a refused login as an outage. This raises SettingsError for it."""
    options = _connection_options(settings)
    failures = []
    for host, port, _ in collect_hosts(settings.kafka.split(",")):
        try:
            async with asyncio.timeout(_LOGIN_SECONDS):
                with closing(await create_conn(host, port, **options)) as connection:
                    # A refused token or client certificate shows only at the first request.
                    answer = await connection.send(ListGroupsRequest())
            if answer.error_code == IllegalSaslStateError.errno:
                raise SaslAuthenticationFailed
            return
        except (KafkaError, OSError) as error:
            name = type(error).__name__
            if cause := find_tls_error(error):
                raise SettingsError(f"TLS with Kafka at {host}:{port} failed: {cause}") from None
            if isinstance(error, KafkaError) and not error.retriable:
                raise SettingsError(f"Kafka at {host}:{port} refuses the login: {name}") from None
            failures.append(f"{host}:{port}: {str(error) or name}")
    raise KafkaConnectionError("; ".join(failures))


def find_tls_error(error: BaseException | None) -> ssl.SSLError | None:
    """A certificate or a protocol that one side refuses, which no waiting would mend."""
    while error:
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
            return error
        error = error.__cause__ or error.__context__
    return None


def _connection_options(settings: KafkaSettings) -> dict[str, Any]:
    return parse_security(_security(settings)) | _common_options(settings)


def _common_options(settings: KafkaSettings) -> dict[str, Any]:
    tokens = _tokens(settings) if settings.kafka_sasl == "oauthbearer" else None
    return {"client_id": "aspectstream", "sasl_oauth_token_provider": tokens}


def _security(settings: KafkaSettings) -> security.BaseSecurity:
    context = _tls_context(settings) if settings.uses_tls else None
    if settings.kafka_sasl is None:
        return security.BaseSecurity(context)
    if settings.kafka_sasl == "oauthbearer":
        return security.SASLOAuthBearer(context)
    return _PASSWORD_LOGINS[settings.kafka_sasl](
        settings.kafka_user or "", _password(settings), context
    )


def _password(settings: KafkaSettings) -> str:
    return read_secret(settings.kafka_password, settings.kafka_password_file) or ""


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_certificate:
            context.load_cert_chain(settings.kafka_certificate, settings.kafka_key, password="")
    except OSError as error:
        raise SettingsError(
            f"cannot load --kafka-ca, --kafka-certificate or --kafka-key as PEM files: {error}"
        ) from None
    return context


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Asked at each new connection, as after the broker has dropped one whose token expired."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        settings = self._settings
        if settings.kafka_token_url is None:
            return _password(settings)
        if monotonic() >= self._renew_at:
            self._token, seconds = await self._ask(settings.kafka_token_url)
            self._renew_at = monotonic() + seconds / 2
        return self._token

    async def _ask(self, url: str) -> tuple[str, float]:
        """OAuth's client credentials grant."""
        settings = self._settings
        form = {"grant_type": "client_credentials"}
        form |= {"scope": settings.kafka_scope} if settings.kafka_scope else {}
        try:
            async with httpx.AsyncClient(
                auth=(settings.kafka_user or "", _password(settings))
            ) as http:
                response = await http.post(url, data=form)
            if response.status_code in (400, 401, 403, 404):
                raise SettingsError(f"--kafka-token-url answers with status {response.status_code}")
            grant = response.raise_for_status().json()
            return str(grant["access_token"]), float(grant.get("expires_in", 0))
        except (httpx.HTTPError, LookupError, ValueError) as error:
            raise KafkaConnectionError(f"no token: {type(error).__name__}") from None


_tokens = cache(_Tokens)
