import pytest
import torch
from transformers import AutoModelForCausalLM, Gemma2Config, LlamaConfig, Qwen3Config

from aspectstream.engines import attention

SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
}


@pytest.mark.parametrize("shared", [0, 7])
@pytest.mark.parametrize(
    "config",
    [
        LlamaConfig(**SIZES),
        Qwen3Config(**SIZES),
        Gemma2Config(**SIZES, sliding_window=5, attn_logit_softcapping=0.5),
    ],
    ids=lambda config: config.model_type,
)
@torch.no_grad()
def test_rows_get_the_logits_that_each_would_get_alone(config, shared, monkeypatch):
    monkeypatch.setattr(attention, "TOKENS_AT_ONCE", 12)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    opening = torch.randint(50, (shared,)).tolist()
    prompts = [torch.randint(50, (length,)).tolist() for length in (0, 3, 30)]
    kept, last = [2, 0, 1, 2], [4, 5, 6, 7]
    expected = [
        model(torch.tensor([[*opening, *prompts[row], token, 9]])).logits[0, -1]
        for row, token in zip(kept, last, strict=True)
    ]

    model.set_attn_implementation(attention.NAME)
    prefix = attention.Rows(model, 1)
    prefix.read([opening])
    rows = attention.Rows(model, 3, prefix if shared else None)
    rows.read(prompts)
    rows.keep(kept)
    rows.step(last)

    torch.testing.assert_close(rows.step([9] * 4), torch.stack(expected), atol=1e-4, rtol=1e-4)
