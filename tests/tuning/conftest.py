import json
from itertools import product

import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from tests.conftest import SMALL_MODEL
from tests.scripted import CATEGORIES, POLARITIES


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """A real tokenizer on a model so small that it trains in seconds."""
    folder = tmp_path_factory.mktemp("base")
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=2, initializer_range=0.2, **sizes
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def labelled(tmp_path):
    items = [{"text": f"I bought {count} of them.", "opinions": []} for count in range(8)]
    for (aspect, category), (word, polarity) in product(CATEGORIES.items(), POLARITIES.items()):
        label = {"aspect": aspect, "category": category, "polarity": polarity, "opinion": word}
        items.append({"text": f"I must say that the {aspect} is {word}.", "opinions": [label]})
    path = tmp_path / "labelled.jsonl"
    path.write_text("".join(f"{json.dumps(item)}\n" for item in items))
    return path
