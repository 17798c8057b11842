"""Turns prompts into token ids, keeping review text apart from the model's special tokens."""

from collections.abc import Mapping
from typing import Any

from aspectstream.engines.protocol import Prefix, Request
from aspectstream.errors import SettingsError
from aspectstream.models import read_manifest

# A whole number of cache blocks, both on a CPU (32 tokens each) and on a GPU (16).
BLOCK_EDGE = 32

# vLLM sizes its cache by the longest request, and ours are far shorter than a long context.
LONGEST_CONTEXT = 8192

_USER_TEXT = "@@user@@"


class Tokens:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._frames: dict[Prefix, tuple[list[int], list[int]]] = {}
        self.newline = self.of_text("\n")[-1]
        # A blank line follows each example, and most tokenizers have one token for that.
        self.line_ends = [*{self.newline, self.of_text("\n\n")[-1]}]

    def of_prefix(self, prefix: Prefix) -> list[int]:
        return self._frame(prefix)[0]

    def of_request(self, request: Request) -> list[int]:
        before, after = self._frame(request.prefix)
        return before + self.of_text(request.text) + after + self.of_text(request.reply)

    def text(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _frame(self, prefix: Prefix) -> tuple[list[int], list[int]]:
        if prefix not in self._frames:
            opening, closing = self._markup(prefix.system)
            body = self.of_text(prefix.text)
            # Only whole blocks are cached: a ragged end would be computed for every request.
            padding = -(len(opening) + len(body)) % BLOCK_EDGE if body else 0
            self._frames[prefix] = (opening + [self.newline] * padding + body, closing)
        return self._frames[prefix]

    def _markup(self, system: str | None) -> tuple[list[int], list[int]]:
        """The special tokens that the model expects before and after the user's words."""
        if system is None:
            start = self._tokenizer.bos_token_id
            return ([] if start is None else [start]), []
        if not self._tokenizer.chat_template:
            raise SettingsError("this strategy needs a chat template, and the model has none")
        chat = self._tokenizer.apply_chat_template(
            [{"role": "system", "content": system}, {"role": "user", "content": _USER_TEXT}],
            tokenize=False,
            add_generation_prompt=True,
        )
        opening, closing = (
            self._tokenizer.encode(part, add_special_tokens=False)
            for part in chat.split(_USER_TEXT)
        )
        return opening, closing

    def of_text(self, text: str) -> list[int]:
        if not text:
            return []
        return list(
            self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        )


def load_tokens(model: str, arguments: Mapping[str, Any]) -> tuple[Tokens, int]:
    """A model's tokens and the length of its context, without starting it."""
    from transformers import AutoConfig, AutoTokenizer

    manifest = read_manifest(model)
    source = manifest.base if manifest and manifest.base_digest else model
    revision = arguments.get("revision")
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
        config = AutoConfig.from_pretrained(source, revision=revision).get_text_config()
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot load {source}: {error}") from error
    limit = arguments.get("max_model_len")
    if not isinstance(limit, int) or limit <= 0:
        limit = min(config.max_position_embeddings, LONGEST_CONTEXT)
    return Tokens(tokenizer), limit
