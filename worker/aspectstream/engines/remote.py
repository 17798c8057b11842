"""Any `vllm serve`, over HTTP. Only the model's tokenizer is loaded here."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

import aiohttp
import msgspec
from msgspec import Struct
from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from aspectstream.concurrency import cancel, in_background
from aspectstream.engines.capacity import check_room
from aspectstream.engines.completions import TOP_LOGPROBS, probe, to_completion, token_budget
from aspectstream.engines.protocol import Completion, EngineUnavailableError, Prefix, Request
from aspectstream.engines.tokens import LONGEST_CONTEXT, load_tokens
from aspectstream.errors import AspectstreamError, ReviewError, SettingsError
from aspectstream.models.weights import weights_digest
from aspectstream.settings import ModelSettings

Reply = TypeVar("Reply")

ATTEMPTS = 7
WARM_SECONDS = 30
TIMEOUT = aiohttp.ClientTimeout(sock_connect=5, sock_read=300)

# A server takes these from its model's generation_config.json, unless the request has them.
_PLAIN_SAMPLING = {"top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1}


class _Model(Struct):
    id: str
    root: str | None = None
    max_model_len: int | None = None


class _Models(Struct):
    data: list[_Model]


class _Logprobs(Struct):
    top_logprobs: list[dict[str, float]]


class _Choice(Struct):
    token_ids: list[int]
    logprobs: _Logprobs | None
    finish_reason: str


class _Usage(Struct):
    prompt_tokens_details: dict[str, Any] | None = None


class _Generation(Struct):
    choices: tuple[_Choice]
    usage: _Usage


class _BusyError(EngineUnavailableError):
    """Another attempt may reach another of the pool's servers."""


class RemoteEngine:
    def __init__(self, model: str, settings: ModelSettings) -> None:
        self.model = model
        self.identity = ""
        self.concurrency = settings.server_requests
        self._url = str(settings.server).rstrip("/").removesuffix("/v1")
        self._session = aiohttp.ClientSession(
            # vLLM closes a connection that has been idle for five seconds.
            connector=aiohttp.TCPConnector(limit=self.concurrency, keepalive_timeout=4),
            headers={"Authorization": f"Bearer {key.strip()}"}
            if (key := settings.server_key)
            else {},
            timeout=TIMEOUT,
        )
        self._used_at: dict[Prefix, float] = {}
        self._warming = asyncio.create_task(self._keep_warm())
        self._root: str | None = None
        self._context = 0
        self._ready = False
        self._checking = asyncio.Lock()

    async def start(self) -> None:
        self.tokens, _ = await in_background(load_tokens, self.model, {})
        await self.revive()
        self.identity = f"{await asyncio.to_thread(weights_digest, self.model)} from {self._root}"

    async def revive(self) -> None:
        """A server that comes back may be another, so it is checked like a new one."""
        async with self._checking:
            try:
                if not self._ready:
                    await self._check_server()
            except SettingsError as error:
                if not self.identity:
                    raise
                # It worked before, so this may be a proxy's passing fault, or half a rollout.
                raise EngineUnavailableError(str(error)) from error

    async def _check_server(self) -> None:
        models = (await self._call("models", None, _Models)).data
        served = _find_served(self.model, models)
        # An adapter has the context of its base, which is listed first.
        context = served.max_model_len or models[0].max_model_len or LONGEST_CONTEXT
        if self.identity and (served.root != self._root or context < self._context):
            raise SettingsError("the server has another model or a shorter context now: restart")
        self._name, self._root, self._context = served.id, served.root, context
        await probe(self._generate, "the server")
        self._ready = True

    def abandon(self) -> None:
        self._ready = False

    async def aclose(self) -> None:
        await cancel([self._warming])
        await self._session.close()

    async def pin(self, prefixes: Sequence[Prefix]) -> None:
        """Nothing can be pinned over HTTP, but a cache keeps what was used last."""
        check_room([*map(self.tokens.of_prefix, prefixes)], self._context)
        self._used_at = dict.fromkeys(prefixes, monotonic())
        for prefix in prefixes:
            await self._warm(prefix)

    async def complete(self, request: Request) -> Completion:
        await self.revive()
        try:
            return await self._generate(request)
        except ReviewError:
            # The review is at fault only if the server is still the one that we know.
            self._ready = False
            await self.revive()
            raise
        except (EngineUnavailableError, SettingsError) as error:
            self._ready = False
            raise EngineUnavailableError(str(error)) from error

    async def _generate(self, request: Request) -> Completion:
        if request.prefix in self._used_at:
            self._used_at[request.prefix] = monotonic()
        prompt = self.tokens.of_request(request)
        body = _PLAIN_SAMPLING | {
            "model": self._name,
            "prompt": prompt,
            "temperature": request.temperature,
            "seed": request.seed,
            "max_tokens": token_budget(request, prompt, self._context),
            "structured_outputs": {"grammar": request.grammar} if request.grammar else None,
            "stop_token_ids": self.tokens.line_ends if request.one_line else [],
            "logprobs": TOP_LOGPROBS if request.entropy else None,
            "return_token_ids": True,
            "return_tokens_as_token_ids": True,
        }
        generation = await self._call("completions", body, _Generation)

        [answer] = generation.choices
        if answer.finish_reason not in ("stop", "length"):
            raise EngineUnavailableError(f"the server ended a request: {answer.finish_reason}")
        if request.entropy and not answer.logprobs:
            raise SettingsError("the server returns no log-probabilities")
        tops = answer.logprobs.top_logprobs if answer.logprobs else []
        return to_completion(
            self.tokens,
            answer.token_ids,
            # A sampled token is listed too, even if it is not among the most likely.
            (sorted(top.values())[-TOP_LOGPROBS:] for top in tops),
            truncated=answer.finish_reason == "length",
            prompt_tokens=len(prompt),
            cached_tokens=(generation.usage.prompt_tokens_details or {}).get("cached_tokens") or 0,
        )

    async def _warm(self, prefix: Prefix) -> None:
        if prefix.text:
            await self.complete(Request(prefix=prefix, text="\n", max_tokens=1))

    async def _keep_warm(self) -> None:
        while True:
            await asyncio.sleep(WARM_SECONDS)
            for prefix, used_at in [*self._used_at.items()]:
                if monotonic() - used_at >= WARM_SECONDS:
                    # The next real request, or `revive`, reports what is wrong.
                    with suppress(AspectstreamError):
                        await self._warm(prefix)

    async def _call(self, path: str, body: Any, reply: type[Reply]) -> Reply:
        return await AsyncRetrying(
            retry=retry_if_exception_type(_BusyError),
            wait=wait_random_exponential(0.25),
            stop=stop_after_attempt(ATTEMPTS),
            reraise=True,
        )(self._call_once, path, body, reply)

    async def _call_once(self, path: str, body: Any, reply: type[Reply]) -> Reply:
        content = msgspec.json.encode(body) if body else None
        try:
            async with self._session.request(
                "POST" if body else "GET",
                f"{self._url}/v1/{path}",
                data=content,
                headers={"Content-Type": "application/json"},
                allow_redirects=False,
            ) as response:
                _check_status(response.status, about_a_review=bool(body))
                return msgspec.json.decode(await response.read(), type=reply)
        except aiohttp.ClientSSLError as error:
            raise SettingsError(f"TLS with the server failed: {error.os_error}") from None
        except aiohttp.SocketTimeoutError:
            raise EngineUnavailableError("the server does not answer") from None
        except aiohttp.ClientError as error:
            raise _BusyError(f"the server cannot be reached: {type(error).__name__}") from None
        except msgspec.DecodeError as error:
            raise SettingsError(
                f"the server does not answer with token ids and log-probabilities: {error}"
            ) from None


def _find_served(model: str, served: Sequence[_Model]) -> _Model:
    for one in served:
        if model in (one.id, one.root):
            return one
    listed = ", ".join(one.id for one in served)
    raise SettingsError(f"the server has {listed}, and not {model}: set --model")


def _check_status(status: int, *, about_a_review: bool) -> None:
    """The server's own message may quote the grammar, and so the review."""
    if status in (401, 403):
        raise SettingsError("the server refused us: check ASPECTSTREAM_SERVER_KEY")
    if status == 429 or status >= 500:
        raise _BusyError(f"the server is busy or has failed: HTTP {status}")
    if about_a_review and status in (400, 413, 422):
        raise ReviewError(f"the server refused the request: HTTP {status}")
    if status != 200:
        raise SettingsError(f"--server is not the address of a vLLM server: HTTP {status}")
