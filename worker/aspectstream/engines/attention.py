"""Attention for a batch whose rows all go on from one prefix, which is stored only once."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AttentionInterface

NAME = "aspectstream"

# Room is added in steps, since that copies all that is stored.
GROWTH = 16
# Long prompts are read in pieces, which bounds the memory for attention scores.
TOKENS_AT_ONCE = 2048


class Rows:
    """Sequences that a model is reading. It sees their new tokens as one, with no padding."""

    def __init__(self, model: Any, count: int, prefix: "Rows | None" = None) -> None:
        self.lengths: Any = torch.zeros(count, dtype=torch.long)
        self._model = model
        self._prefix = prefix
        self._start = int(prefix.lengths[0]) if prefix else 0
        self.stored: dict[Any, Any] = {}
        """By layer: keys and values, by row, head and position."""

    def read(self, prompts: Sequence[Sequence[int]]) -> None:
        piece = max(min(TOKENS_AT_ONCE // len(prompts), 256), 1)
        for start in range(0, max(map(len, prompts)), piece):
            self._run(self._model.base_model, [prompt[start:][:piece] for prompt in prompts])

    def step(self, tokens: Sequence[int]) -> Any:
        """Read one token in each row, and return each row's logits for the next."""
        return self._run(self._model, [[token] for token in tokens]).logits[0].float()

    def keep(self, rows: Sequence[int]) -> None:
        """A row that is named twice becomes two."""
        self.lengths = self.lengths[[*rows]]
        self.stored = {layer: stored[:, [*rows]] for layer, stored in self.stored.items()}

    def _run(self, module: Any, pieces: Sequence[Sequence[int]]) -> Any:
        counts = torch.tensor([len(piece) for piece in pieces])
        steps = torch.arange(int(counts.max()))
        self._new = steps < counts[:, None]
        self._positions = self.lengths[:, None] + steps
        self.lengths = self.lengths + counts
        return module(
            input_ids=torch.tensor([[token for piece in pieces for token in piece]]),
            position_ids=self._start + self._positions[self._new][None],
            use_cache=False,
            rows=self,
        )

    def attend(
        self,
        layer: Any,
        query: Any,
        key: Any,
        value: Any,
        scaling: float,
        sliding_window: int | None = None,
        softcap: float | None = None,
        **_: Any,
    ) -> Any:
        keys, values = self._store(layer, torch.cat([key, value]))
        heads, length, size = keys.shape[1:]
        queries = query.new_zeros(*self._new.shape, query.shape[1], size)
        queries[self._new] = query[0].transpose(0, 1) * scaling
        queries = queries.unflatten(2, (heads, -1))

        # Letters: row, new token, key head, query head of that group, key's position, dimension.
        scores = torch.einsum("rthgd,rhpd->rthgp", queries, keys)
        if self._prefix:
            shared_keys, shared_values = self._prefix.stored[layer][:, 0, :, : self._start]
            scores = torch.cat([torch.einsum("rthgd,hpd->rthgp", queries, shared_keys), scores], -1)
        if softcap:
            scores = softcap * torch.tanh(scores / softcap)
        distance = self._positions[:, :, None] - torch.arange(-self._start, length)
        hidden = (distance < 0) | (distance >= (sliding_window or torch.inf))
        weights = scores.masked_fill_(hidden[:, :, None, None], -torch.inf).softmax(-1)

        output = torch.einsum("rthgp,rhpd->rthgd", weights[..., self._start :], values)
        if self._prefix:
            output += torch.einsum("rthgp,hpd->rthgd", weights[..., : self._start], shared_values)
        return output[self._new].flatten(1, 2)[None]

    def _store(self, layer: Any, new: Any) -> Any:
        _, heads, _, size = new.shape
        length = int(self.lengths.max())
        stored = self.stored.get(layer, new.new_zeros(2, len(self.lengths), heads, 0, size))
        if (missing := length - stored.shape[3]) > 0:
            stored = self.stored[layer] = torch.nn.functional.pad(
                stored, (0, 0, 0, missing + GROWTH)
            )
        rows = self._new.nonzero()[:, 0]
        stored[:, rows, :, self._positions[self._new]] = new.permute(2, 0, 1, 3)
        return stored[:, :, :, :length]


def _attention(layer: Any, query: Any, key: Any, value: Any, _: Any, rows: Rows, **how: Any) -> Any:
    return rows.attend(layer, query, key, value, **how), None


AttentionInterface.register(NAME, _attention)
