"""Transformers and XGrammar on the CPU, for machines without vLLM."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import psutil
import torch
import xgrammar

from aspectstream.concurrency import cancel, in_background
from aspectstream.engines import attention
from aspectstream.engines.attention import Rows
from aspectstream.engines.capacity import check_room
from aspectstream.engines.completions import TOP_LOGPROBS, probe, to_completion, token_budget
from aspectstream.engines.hardware import cpu_dtype, grammar_compiler
from aspectstream.engines.protocol import Completion, EngineUnavailableError, Prefix, Request
from aspectstream.engines.tokens import LONGEST_CONTEXT, Tokens
from aspectstream.errors import ReviewError, SettingsError
from aspectstream.models.weights import load_model, weights_digest, whole_weights

Outcome = TypeVar("Outcome")

# The most that a batch's prompts and answers could come to, beyond their prefix.
BATCH_TOKENS = 96_000


@dataclass(eq=False)
class _Job:
    request: Request
    prompt: list[int]
    """Without the prefix."""
    budget: int
    stops: list[int]
    done: asyncio.Future[None]
    matcher: Any = None
    chance: Any = None
    answer: list[int] = field(default_factory=list)
    top_logprobs: list[list[float]] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return len(self.answer) == self.budget or self.answer[-1] in self.stops


class PortableEngine:
    """Takes the waiting requests that share the oldest one's prefix, and decodes them together."""

    concurrency = 256

    def __init__(self, model: str) -> None:
        self.model = model
        self.identity = ""
        self._thread = ThreadPoolExecutor(1, initializer=torch.set_grad_enabled, initargs=(False,))
        self._pinned: dict[Prefix, Rows | None] = {}
        self._waiting: list[_Job] = []
        self._arrived = asyncio.Event()
        self._serving = asyncio.create_task(self._serve())

    async def start(self) -> None:
        await in_background(self._load)
        try:
            await probe(self.complete, "the portable engine")
        except EngineUnavailableError as error:
            raise SettingsError(f"only vLLM can run {self.model}: {error.__cause__}") from error

    async def revive(self) -> None:
        """A batch that fails leaves nothing broken."""

    def abandon(self) -> None:
        pass

    async def aclose(self) -> None:
        await cancel([self._serving])
        self._thread.shutdown()

    async def pin(self, prefixes: Sequence[Prefix]) -> None:
        self._pinned = {}
        check_room([*map(self.tokens.of_prefix, prefixes)], self._context)
        room = psutil.virtual_memory().total // 4
        for prefix in prefixes:
            rows = await self._compute(self._read_prefix, prefix)
            room -= sum(layer.nbytes for layer in rows.stored.values()) if rows else 0
            if room < 0:
                break
            self._pinned[prefix] = rows

    async def complete(self, request: Request) -> Completion:
        prompt = self.tokens.of_request(request)
        shared = len(self.tokens.of_prefix(request.prefix))
        cached = shared if request.prefix in self._pinned else 0
        job = _Job(
            request,
            prompt[shared:],
            token_budget(request, prompt, self._context),
            self._ends + self.tokens.line_ends * request.one_line,
            asyncio.get_running_loop().create_future(),
        )
        if not job.prompt:
            raise ReviewError("the request has no text")
        self._waiting.append(job)
        self._arrived.set()
        await job.done
        return to_completion(
            self.tokens,
            job.answer,
            job.top_logprobs,
            truncated=job.answer[-1] not in job.stops,
            prompt_tokens=len(prompt),
            cached_tokens=cached,
        )

    async def _serve(self) -> None:
        while True:
            await self._arrived.wait()
            # Requests come in bursts, as each wave of views is answered.
            await asyncio.sleep(0.002)
            batch = self._take_batch()
            try:
                await self._decode(batch)
            except Exception as error:
                for job in (job for job in batch if not job.done.done()):
                    failure = EngineUnavailableError(f"the model failed: {type(error).__name__}")
                    failure.__cause__ = error
                    job.done.set_exception(failure)

    def _take_batch(self) -> list[_Job]:
        batch: list[_Job] = []
        longest = 0
        for job in self._waiting:
            length = max(longest, len(job.prompt) + job.budget)
            fits = len(batch) < min(self.concurrency, BATCH_TOKENS // length)
            if not batch or (fits and job.request.prefix == batch[0].request.prefix):
                batch.append(job)
                longest = length
        taken = set(batch)
        self._waiting = [job for job in self._waiting if job not in taken]
        if not self._waiting:
            self._arrived.clear()
        return batch

    async def _decode(self, jobs: list[_Job]) -> None:
        rows = await self._compute(self._read_prompts, jobs)
        while jobs:
            await self._compute(self._step, rows, jobs)
            for job in jobs:
                if job.finished and not job.done.done():
                    job.done.set_result(None)
            going = [row for row, job in enumerate(jobs) if not job.done.done()]
            if len(going) < len(jobs):
                jobs = [jobs[row] for row in going]
                await self._compute(rows.keep, going)

    async def _compute(self, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    def _load(self) -> None:
        dtype = cpu_dtype()
        tokenizer, self._model = load_model(whole_weights(self.model), dtype, attention.NAME)
        self.tokens = Tokens(tokenizer)
        self.identity = f"{weights_digest(self.model)} {dtype} portable"
        config = self._model.config.get_text_config()
        self._context = min(config.max_position_embeddings, LONGEST_CONTEXT)
        ends = self._model.generation_config.eos_token_id or []
        self._ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._compiler = grammar_compiler(tokenizer, config.vocab_size)

    def _read_prefix(self, prefix: Prefix) -> Rows | None:
        if not (tokens := self.tokens.of_prefix(prefix)):
            return None
        rows = Rows(self._model, 1)
        rows.read([tokens])
        return rows

    def _read_prompts(self, jobs: list[_Job]) -> Rows:
        for job in jobs:
            if job.request.grammar:
                grammar = self._compiler.compile_grammar(job.request.grammar)
                job.matcher = xgrammar.GrammarMatcher(grammar, override_stop_tokens=job.stops)
            if job.request.temperature:
                job.chance = torch.Generator().manual_seed(job.request.seed or 0)

        # A tuned model's views differ only in their last token, so the sentence is read once.
        openings = [tuple(job.prompt[:-1]) for job in jobs]
        distinct = {opening: row for row, opening in enumerate(dict.fromkeys(openings))}
        prefix = jobs[0].request.prefix
        rows = Rows(
            self._model, len(distinct), self._pinned.get(prefix) or self._read_prefix(prefix)
        )
        rows.read([*distinct])
        rows.keep([distinct[opening] for opening in openings])
        return rows

    def _step(self, rows: Rows, jobs: list[_Job]) -> None:
        logits = rows.step([(job.answer or job.prompt)[-1] for job in jobs])
        allowed = xgrammar.allocate_token_bitmask(*logits.shape)
        for row, job in enumerate(jobs):
            if job.matcher:
                job.matcher.fill_next_token_bitmask(allowed, row)
        xgrammar.apply_token_bitmask_inplace(logits, allowed)

        top = logits.log_softmax(-1).topk(TOP_LOGPROBS)
        for row, job in enumerate(jobs):
            token = top.indices[row, 0]
            if job.chance:
                shares = (logits[row] / job.request.temperature).softmax(-1)
                token = torch.multinomial(shares, 1, generator=job.chance)
            job.answer.append(int(token))
            job.top_logprobs.append(top.values[row].tolist())
            if job.matcher:
                job.matcher.accept_token(int(token))
