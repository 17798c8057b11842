"""Reads records that are framed for a Confluent-compatible schema registry."""

from base64 import b64decode
from typing import Any
from urllib.parse import quote

import httpx
from async_lru import alru_cache

from aspectstream.errors import ReviewError, SettingsError
from aspectstream.reviews import schemas
from aspectstream.reviews.records import check_size
from aspectstream.stream.outages import Service

HEADER_BYTES = 5
_MOST_SCHEMAS = 1000
_MISS_SECONDS = 60
_NO_SUCH_SCHEMA = (40401, 40402, 40403)

REGISTRY = Service("the schema registry", lambda error: isinstance(error, _RegistryDownError))


class _RegistryDownError(Exception):
    pass


def is_framed(value: bytes) -> bool:
    return len(value) >= HEADER_BYTES and value[0] == 0


class Registry:
    def __init__(self, url: str | None) -> None:
        self._url = url
        self._known_decoder = alru_cache(_MOST_SCHEMAS)(self._fetch_decoder)
        self._find_decoder = alru_cache(_MOST_SCHEMAS, ttl=_MISS_SECONDS)(self._decoder_or_cause)

    async def decode(self, value: bytes) -> object:
        check_size(len(value))
        decoder = await self._find_decoder(int.from_bytes(value[1:HEADER_BYTES]))
        if isinstance(decoder, str):
            raise ReviewError(decoder)
        return schemas.decode(decoder, value[HEADER_BYTES:])

    async def _decoder_or_cause(self, schema_id: int) -> schemas.Decoder | str:
        """A miss is remembered too: any key that is a number looks framed."""
        try:
            return await self._known_decoder(schema_id)
        except ReviewError as error:
            return str(error)

    async def _fetch_decoder(self, schema_id: int) -> schemas.Decoder:
        path = f"schemas/ids/{schema_id}"
        match (await self._get(path)).get("schemaType", "AVRO"):
            case "AVRO":
                return schemas.avro(await self._with_references(path))
            case "PROTOBUF":
                files = await self._with_references(path, "?format=serialized")
                try:
                    return schemas.protobuf(
                        {name: b64decode(text, validate=True) for name, text in files.items()}
                    )
                except ValueError:
                    raise SettingsError(
                        "the schema registry does not offer format=serialized"
                    ) from None
            case _:
                return schemas.json

    async def _with_references(self, path: str, query: str = "", name: str = "") -> dict[str, str]:
        """Schemas by the name that others know them by. Each comes after those that it needs."""
        found = await self._get(path + query)
        texts: dict[str, str] = {}
        for other in found.get("references") or ():
            place = f"subjects/{quote(other['subject'], safe='')}/versions/{other['version']}"
            texts |= await self._with_references(place, query, other["name"])
        return texts | {name: found["schema"]}

    async def _get(self, path: str) -> Any:
        if self._url is None:
            raise ReviewError("the record is framed for a schema registry: set --schema-registry")
        url = f"{self._url.rstrip('/')}/{path}"

        # The URL may hold a password, so no message quotes it.
        async def attempt() -> Any:
            try:
                async with httpx.AsyncClient() as http:
                    response = await http.get(url)
                if response.status_code in (401, 403):
                    raise SettingsError("the schema registry refuses the login")
                if response.status_code == 404:
                    if not any(str(code) in response.text for code in _NO_SUCH_SCHEMA):
                        raise SettingsError("--schema-registry is not the URL of a registry")
                    raise ReviewError(f"the schema registry has no {path}")
                return response.raise_for_status().json()
            except (httpx.HTTPError, ValueError) as error:
                raise _RegistryDownError(type(error).__name__) from None

        return await REGISTRY.call(attempt)
