"""vLLM's AsyncLLMEngine, in this process. Import it through `engines.start_engine`."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, nullcontext
from itertools import count
from typing import Any

from vllm import AsyncEngineArgs, AsyncLLMEngine, SamplingParams
from vllm.engine.protocol import StreamingInput
from vllm.exceptions import VLLMClientError, VLLMError
from vllm.inputs import tokens_input
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams
from vllm.v1.engine.exceptions import EngineDeadError, EngineGenerateError

from aspectstream.concurrency import in_background
from aspectstream.engines.capacity import count_pinnable
from aspectstream.engines.completions import TOP_LOGPROBS, probe, to_completion, token_budget
from aspectstream.engines.launching import launch
from aspectstream.engines.protocol import Completion, EngineUnavailableError, Prefix, Request
from aspectstream.engines.tokens import LONGEST_CONTEXT, Tokens
from aspectstream.engines.turns import Turns
from aspectstream.errors import ReviewError, SettingsError
from aspectstream.models.weights import weights_digest, whole_weights

log = logging.getLogger(__name__)


class VllmEngine:
    def __init__(self, model: str, arguments: Mapping[str, Any]) -> None:
        self.model = model
        self.identity = ""
        self.llm: Any = None
        self._arguments = arguments
        self._request_ids = map(str, count())
        self._pinned: list[Prefix] = []
        self._pins = AsyncExitStack()
        self._turns = Turns()
        self._ready = False

    @property
    def concurrency(self) -> int:
        return int(self.llm.vllm_config.scheduler_config.max_num_seqs)

    async def start(self) -> None:
        try:
            source = await in_background(whole_weights, self.model)
            arguments = AsyncEngineArgs(model=source, **self._arguments)
            self.llm = await launch(lambda: _load(arguments))
        except Exception as error:
            raise SettingsError(f"vLLM could not start {self.model}: {error}") from error

        config = self.llm.model_config
        weights = await asyncio.to_thread(weights_digest, self.model, config.revision)
        cache_dtype = self.llm.vllm_config.cache_config.cache_dtype
        self.identity = f"{weights} {config.dtype} {config.quantization} {cache_dtype}"
        self.tokens = Tokens(self.llm.get_tokenizer())
        await self._hold_pins()
        self._ready = True
        await probe(self.complete, "vLLM")

    async def revive(self) -> None:
        if self._ready and not self.llm.errored:
            return
        log.warning("vLLM has died; starting it again")
        try:
            await self.aclose()
            await self.start()
        except (SettingsError, EngineDeadError) as error:
            raise EngineUnavailableError(str(error)) from error

    def abandon(self) -> None:
        self._ready = False

    async def aclose(self) -> None:
        self._ready = False
        await self._pins.aclose()
        if self.llm is not None:
            self.llm.shutdown()

    async def pin(self, prefixes: Sequence[Prefix]) -> None:
        await self._pins.aclose()
        await self.llm.reset_prefix_cache()
        config = self.llm.vllm_config
        pinnable = count_pinnable(
            [self.tokens.of_prefix(prefix) for prefix in prefixes],
            context=config.model_config.max_model_len,
            cache=config.cache_config.kv_cache_size_tokens,
            sequences=config.scheduler_config.max_num_seqs,
            windowed=config.model_config.get_sliding_window() is not None,
        )
        if pinnable < len(prefixes):
            log.warning(
                "The cache holds %d of %d prompt prefixes; the others take turns, which is slower",
                pinnable,
                len(prefixes),
            )
        self._pinned = list(prefixes[:pinnable])
        await self._hold_pins()

    async def complete(self, request: Request) -> Completion:
        prompt = self.tokens.of_request(request)
        budget = token_budget(request, prompt, self.llm.model_config.max_model_len)

        pinned = request.prefix in self._pinned
        async with nullcontext() if pinned else self._turns.take(request.prefix):
            output = await self._generate(prompt, self._sampling(request, budget))

        [answer] = output.outputs
        if answer.finish_reason not in ("stop", "length"):
            raise EngineUnavailableError(f"vLLM ended a request: {answer.finish_reason}")
        return to_completion(
            self.tokens,
            answer.token_ids,
            top_logprobs(answer.logprobs) if request.entropy else (),
            truncated=answer.finish_reason == "length",
            prompt_tokens=len(prompt),
            cached_tokens=output.num_cached_tokens or 0,
        )

    def _sampling(self, request: Request, budget: int) -> Any:
        grammar = request.grammar
        return SamplingParams(
            temperature=request.temperature,
            seed=request.seed,
            max_tokens=budget,
            structured_outputs=StructuredOutputsParams(grammar=grammar) if grammar else None,
            stop_token_ids=self.tokens.line_ends if request.one_line else None,
            logprobs=TOP_LOGPROBS if request.entropy else None,
            flat_logprobs=True,
            detokenize=False,
            output_kind=RequestOutputKind.FINAL_ONLY,
            skip_clone=True,
        )

    async def _generate(self, prompt: list[int], sampling: Any) -> Any:
        if not self._ready:
            raise EngineUnavailableError("vLLM is starting")
        try:
            outputs = self.llm.generate(tokens_input(prompt), sampling, next(self._request_ids))
            [output] = [output async for output in outputs]
        except VLLMClientError as error:
            # Its message may quote the grammar, and so the review.
            raise ReviewError(f"vLLM refused the request: {type(error).__name__}") from None
        except (EngineDeadError, EngineGenerateError, VLLMError) as error:
            raise EngineUnavailableError(f"vLLM failed: {type(error).__name__}") from error
        return output

    async def _hold_pins(self) -> None:
        # One after another, so that the opening which all prefixes share is computed once.
        for prefix in self._pinned:
            await self._hold(self.tokens.of_prefix(prefix))

    async def _hold(self, prefix: list[int]) -> None:
        """vLLM has no call that pins, but a request whose input stays open keeps its blocks."""

        async def open_input() -> AsyncIterator[Any]:
            # One token past the block's edge: sliding-window models cache only up to there.
            yield StreamingInput(tokens_input([*prefix, self.tokens.newline]))
            await asyncio.Event().wait()

        sampling = SamplingParams(max_tokens=1, output_kind=RequestOutputKind.DELTA)
        outputs = self.llm.generate(open_input(), sampling, next(self._request_ids))
        await anext(await self._pins.enter_async_context(aclosing(outputs)))


def _load(arguments: Any) -> Any:
    if arguments.max_model_len is None:
        context = arguments.create_model_config().max_model_len
        arguments.max_model_len = min(context, LONGEST_CONTEXT)
    return AsyncLLMEngine.from_engine_args(arguments)


def top_logprobs(logprobs: Any) -> Iterator[list[float]]:
    # A position lists the chosen token first, and then the top ones, which may repeat it.
    for start, end in zip(logprobs.start_indices, logprobs.end_indices, strict=True):
        yield logprobs.logprobs[start + 1 : end]
