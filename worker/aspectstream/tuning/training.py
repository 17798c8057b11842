"""Trains a model on labelled sentences, through Transformers and PEFT."""

import gc
import json
import logging
import os
import random
import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.helpers import disable_input_dtype_casting
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import (
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

from aspectstream.engines.hardware import cpu_dtype
from aspectstream.errors import SettingsError
from aspectstream.extraction.domain import Example
from aspectstream.extraction.requests import Requests
from aspectstream.models.weights import load_model
from aspectstream.settings import TuneSettings
from aspectstream.tuning.lessons import Lesson, Lessons

log = logging.getLogger(__name__)

VIEWS_PER_LESSON = 2
CHECKPOINT_STEPS = 25
# Sentences of like length share a batch, drawn from this many batches' worth at a time.
SORTED_BATCHES = 24

OnStep = Callable[[int, int, float], None]
"""Called with the steps done, the steps in all, and the mean loss of the latest few."""


def train(
    examples: Sequence[Example],
    requests: Requests,
    settings: TuneSettings,
    *,
    checkpoints: Path,
    output: Path,
    on_step: OnStep,
) -> int:
    """Save the adapter, or all weights, in `output`. Goes on from the last of `checkpoints`.

    Returns how many of the examples the model could learn from.
    """
    # With several GPUs, the Trainer would split each batch among copies of the model.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    set_seed(settings.seed)
    on_gpu = torch.cuda.is_available()
    bfloat16 = torch.cuda.is_bf16_supported() if on_gpu else cpu_dtype() == "bfloat16"
    tokenizer, model = _load(settings, bfloat16)
    lessons = Lessons(requests, tokenizer, len(model.get_output_embeddings().weight))
    examples = _readable(examples, lessons, model.config.get_text_config())
    views = range(len(requests.formats) if settings.views == "all" else 1)

    arguments = TrainingArguments(
        output_dir=str(checkpoints),
        num_train_epochs=1,
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        learning_rate=settings.learning_rate or (4e-4 if settings.full else 1e-3),
        warmup_steps=0.04,
        adam_beta2=0.99,
        bf16=bfloat16,
        use_cpu=not on_gpu,
        save_steps=CHECKPOINT_STEPS,
        save_total_limit=2,
        logging_steps=5,
        remove_unused_columns=False,
        dataloader_pin_memory=on_gpu,
        disable_tqdm=True,
        seed=settings.seed,
    )
    trainer = _GrammarTrainer(
        model,
        arguments,
        train_dataset=_batches(examples, views, lessons, settings),
        data_collator=lambda batches: lessons.collate(*batches),
        callbacks=[_Progress(on_step)],
    )
    trainer.remove_callback(PrinterCallback)
    # On a CPU, the fused attention's backward pass is several times slower for short texts.
    attention = nullcontext() if on_gpu else sdpa_kernel(SDPBackend.MATH)
    with attention, disable_input_dtype_casting(model):
        trainer.train(resume_from_checkpoint=_last_whole(checkpoints))

    # Not straight into `output`, which would get an empty model card and owner-only weights.
    model.to(torch.bfloat16).save_pretrained(final := checkpoints / "final")
    if settings.full:
        tokenizer.save_pretrained(final)
    for path in final.iterdir():
        if path.name != "README.md":
            shutil.copyfile(path, output / path.name)

    # The engine that scores the model needs the GPU's memory next.
    del model, trainer
    gc.collect()
    torch.cuda.empty_cache()
    return len(examples)


def _last_whole(checkpoints: Path) -> str | None:
    """The state is written last, so a checkpoint that a kill cut short has none that parses."""
    steps = {}
    for path in checkpoints.glob("*/trainer_state.json"):
        with suppress(ValueError):
            steps[json.loads(path.read_bytes())["global_step"]] = str(path.parent)
    return steps[max(steps)] if steps else None


def _readable(examples: Sequence[Example], lessons: Lessons, config: Any) -> list[Example]:
    # Our mask has no sliding window, so it is true to such a model only within one.
    longest = getattr(config, "sliding_window", None) or config.max_position_embeddings
    readable = [
        example
        for example in examples
        if lessons.can_spell(example) and len(lessons.write(example, [0]).tokens) <= longest
    ]
    if len(readable) < len(examples) / 2:
        raise SettingsError(
            "most sentences are too long for this model, or altered by its tokenizer"
        )
    if passed_over := len(examples) - len(readable):
        log.warning("Passed over %d sentences: too long, or altered by the tokenizer", passed_over)
    return readable


def _load(settings: TuneSettings, bfloat16: bool) -> tuple[Any, Any]:
    # Weights that are trained need float32.
    dtype = "bfloat16" if bfloat16 and not settings.full else "float32"
    tokenizer, model = load_model(settings.base, dtype)
    if settings.full:
        model.get_input_embeddings().requires_grad_(False)
        model.get_output_embeddings().requires_grad_(False)
        return tokenizer, model
    lora = LoraConfig(r=settings.rank, lora_alpha=32, target_modules="all-linear")
    return tokenizer, get_peft_model(model, lora)


def _batches(
    examples: Sequence[Example], views: range, lessons: Lessons, settings: TuneSettings
) -> list[list[Lesson]]:
    """Every epoch's batches. A sentence meets other views in each epoch."""
    chance = random.Random(settings.seed)
    size = settings.sentences_per_step
    batches = []
    for _ in range(settings.epochs):
        epoch = [
            lessons.write(example, chance.sample(views, min(VIEWS_PER_LESSON, len(views))))
            for example in chance.sample(examples, len(examples))
        ]
        for start in range(0, len(epoch), size * SORTED_BATCHES):
            pool = sorted(epoch[start:][: size * SORTED_BATCHES], key=lambda one: len(one.tokens))
            sorted_batches = [pool[at : at + size] for at in range(0, len(pool), size)]
            batches += chance.sample(sorted_batches, len(sorted_batches))
    return batches


class _GrammarTrainer(Trainer):  # type: ignore[misc]
    def compute_loss(self, model: Any, inputs: dict[str, Any], **_: Any) -> Any:
        """Cross-entropy among the tokens that the grammar allows, as the model will be served.

        So nothing is spent on learning the format, and few rows of the output layer are computed.
        """
        answering, targets, allowed = map(inputs.pop, ("answering", "targets", "allowed"))
        with self.accelerator.autocast():
            states = self.model.get_decoder()(**inputs, use_cache=False).last_hidden_state

        candidates = allowed.any(dim=0).nonzero().squeeze(1)
        head = self.model.get_output_embeddings()
        logits = states[answering].float() @ head.weight[candidates].float().T
        if head.bias is not None:
            logits = logits + head.bias[candidates]
        if cap := getattr(self.model.config.get_text_config(), "final_logit_softcapping", None):
            logits = cap * torch.tanh(logits / cap)
        logits = logits.masked_fill(~allowed[:, candidates], -torch.inf)
        choices = torch.searchsorted(candidates, targets)
        return torch.nn.functional.cross_entropy(logits, choices, reduction="sum") / len(states)


class _Progress(TrainerCallback):  # type: ignore[misc]
    def __init__(self, on_step: OnStep) -> None:
        self._on_step = on_step

    def on_log(self, _: Any, state: Any, __: Any, logs: dict[str, float], **___: Any) -> None:
        if "loss" in logs:
            self._on_step(state.global_step, state.max_steps, logs["loss"])
