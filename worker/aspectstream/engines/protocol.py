"""What extraction needs from a language model."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from aspectstream.errors import AspectstreamError


class EngineUnavailableError(AspectstreamError):
    """The engine failed through no known fault of the request. Asking again may work."""


class Prefix(Struct, frozen=True):
    """The fixed start of many prompts. With a system message it opens a chat."""

    text: str
    system: str | None = None


class Request(Struct, frozen=True, kw_only=True):
    """A prompt is `prefix`, `text`, the end of the user's turn if it is a chat, then `reply`.

    All three are plain text: nothing in them is ever read as a special token.
    """

    prefix: Prefix
    text: str
    reply: str = ""
    max_tokens: int
    grammar: str | None = None
    one_line: bool = False
    temperature: float = 0.0
    seed: int | None = None
    entropy: bool = True
    """Without it, an engine may save the work and report zero."""


class Usage(Struct, frozen=True):
    prompt_tokens: int = 0
    cached_tokens: int = 0
    answer_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.answer_tokens + other.answer_tokens,
        )


class Completion(Struct, frozen=True, kw_only=True):
    text: str
    entropy: float
    truncated: bool = False
    usage: Usage = Usage()


class Engine(Protocol):
    @property
    def model(self) -> str:
        """The model's name, as the user gave it."""

    @property
    def identity(self) -> str:
        """Changes with the weights, and with any engine setting that changes answers."""

    @property
    def concurrency(self) -> int:
        """How many requests the engine runs at once."""

    async def pin(self, prefixes: Sequence[Prefix]) -> None:
        """Keep these prefixes, and no others, computed. The most used come first."""

    async def revive(self) -> None:
        """If the engine has died, start it again with the same pins."""

    def abandon(self) -> None:
        """Take the engine for dead, as when it no longer answers."""

    async def complete(self, request: Request) -> Completion: ...
