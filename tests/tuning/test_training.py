from pathlib import Path

import pytest
import torch
from msgspec.structs import replace
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from aspectstream.engines.tokens import Tokens
from aspectstream.errors import FileError, SettingsError
from aspectstream.evaluation.datasets import Dataset, load_dataset
from aspectstream.extraction.answers import write_answer
from aspectstream.extraction.domain import Example
from aspectstream.extraction.requests import Requests
from aspectstream.extraction.strategies import Question
from aspectstream.extraction.tasks import Label, choose_task
from aspectstream.models import read_manifest, write_manifest
from aspectstream.models.weights import whole_weights
from aspectstream.settings import MethodSettings, TuneSettings
from aspectstream.tuning import training
from aspectstream.tuning.lessons import Lessons
from aspectstream.tuning.material import hold_out, teachable
from aspectstream.tuning.plan import carry_out, make_plan


@pytest.fixture
def plan(base, labelled):
    def make(**settings):
        defaults = {"base": base, "epochs": 3, "sentences_per_step": 4, "learning_rate": 0.01}
        dataset = load_dataset(labelled, alone="train")
        return make_plan(dataset, MethodSettings(), TuneSettings(**defaults | settings))

    return make


def test_held_out_sentences_are_not_trained_on(plan):
    made = plan()
    held = {item.text for item in made.dataset.splits["dev"]}
    assert (len(held), len(made.examples)) == (2, 18)
    assert not held & {example.text for example in made.examples}


def test_views_that_share_a_sentence_see_exactly_what_the_engine_will_send(plan, base):
    made = plan()
    requests = Requests(made.domain, choose_task(made.method, tuned=True), made.method)
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = AutoModelForCausalLM.from_pretrained(base)
    tokens, lessons = Tokens(tokenizer), Lessons(requests, tokenizer, len(tokenizer))
    examples = sorted(made.examples, key=lambda example: len(example.opinions))[::17]

    batch = lessons.collate([lessons.write(example, [3, 10]) for example in examples])
    answering, targets, allowed = map(batch.pop, ("answering", "targets", "allowed"))

    alone = []
    for example in examples:
        for view in (3, 10):
            prompt = tokens.of_request(requests.constrained(example.text, Question(view)))
            answer = tokens.of_text(write_answer(example.opinions, requests.formats[view]))
            alone.append(model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 :])
    torch.testing.assert_close(
        model(**batch).logits[answering], torch.cat(alone), atol=1e-4, rtol=0
    )
    assert allowed[range(len(targets)), targets].all()
    assert allowed.sum(dim=1).max() < 100


@pytest.mark.parametrize("full", [False, True])
def test_the_loss_falls_and_the_engine_gets_whole_weights(plan, base, tmp_path, monkeypatch, full):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    output, losses = tmp_path / "model", []
    carry_out(plan(full=full), output, lambda done, steps, loss: losses.append(loss))

    assert losses[-1] < losses[0] / 2
    assert not [*output.glob("checkpoint*")]
    served = AutoModelForCausalLM.from_pretrained(whole_weights(str(output)), dtype=torch.float32)
    start = AutoModelForCausalLM.from_pretrained(base)
    prompt = torch.tensor([[1, 300, 400]])
    assert not torch.allclose(served(prompt).logits, start(prompt).logits, atol=0.1)
    if not full:
        adapted = PeftModel.from_pretrained(start, output)
        torch.testing.assert_close(served(prompt).logits, adapted(prompt).logits, atol=0.01, rtol=0)


def test_an_interrupted_tuning_resumes_to_the_same_weights(plan, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 5)
    steps = []

    def interrupt(done, *_):
        if done == 10:
            raise KeyboardInterrupt

    carry_out(plan(), tmp_path / "whole", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        carry_out(plan(), tmp_path / "resumed", interrupt)
    with pytest.raises(FileError, match="other data or settings"):
        carry_out(plan(epochs=4), tmp_path / "resumed", interrupt)
    [checkpoints] = (tmp_path / "resumed").iterdir()
    (checkpoints / "checkpoint-10").mkdir(exist_ok=True)
    (checkpoints / "checkpoint-10/trainer_state.json").write_text('{"cut short')
    carry_out(plan(), tmp_path / "resumed", lambda done, *_: steps.append(done))

    assert steps == [10, 15]
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "adapter_model.safetensors") for name in ("whole", "resumed"))
    )


def test_an_adapter_is_refused_on_other_base_weights(plan, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    output = Path(tmp_path, "model")
    carry_out(plan(epochs=1), output, lambda *_: None)
    write_manifest(output, replace(read_manifest(str(output)), base_digest="other"))
    with pytest.raises(SettingsError, match="has changed since"):
        whole_weights(str(output))


def test_a_sets_own_dev_split_is_taken_out_of_train(labelled):
    items = load_dataset(labelled).items
    splits = hold_out(
        Dataset("set", {"train": items, "dev": items[:3], "test": items[:1]}), 9
    ).splits
    assert splits == {"train": items[3:], "dev": items[:3], "test": items[:1]}


def test_sentences_are_taught_without_the_markup_that_serving_strips(plan):
    made = plan()
    label = Label(aspect="M&amp;Ms", category="taste", polarity="positive", opinion="good")
    items = [Example("<b>M&amp;Ms</b> are good", (label,))] * 10
    assert set(teachable(items, made.domain, choose_task(made.method))) == {
        Example("M&Ms are good", (replace(label, aspect="M&Ms"),))
    }
