"""A model's exact weights: their hash, and an adapter merged into its base."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from huggingface_hub import snapshot_download, try_to_load_from_cache
from platformdirs import user_cache_path

from aspectstream.errors import SettingsError
from aspectstream.models import find_folder, read_manifest

log = logging.getLogger(__name__)

_MODEL_FILES = {".safetensors", ".bin", ".gguf", ".json", ".jinja", ".model", ".txt"}


def weights_digest(model: str, revision: str | None = None) -> str:
    """The content hash of a model folder, or the commit of a downloaded Hugging Face model."""
    folder = find_folder(model)
    if not folder.is_dir():
        config = try_to_load_from_cache(model, "config.json", revision=revision)
        return Path(config).parent.name if isinstance(config, str) else f"{model}@{revision}"
    return _digest(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)


def tensors_digest(model: str) -> str:
    """The same for a Hugging Face model and for a copy of it in a folder."""
    folder = Path(model)
    if folder.is_absolute() and not folder.is_dir():
        raise SettingsError(f"the base model's folder {model} is missing")
    try:
        if not folder.is_dir():
            folder = Path(snapshot_download(model, allow_patterns="*.safetensors"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot load {model}: {error}") from error
    return _digest(folder.glob("*.safetensors"))


def whole_weights(model: str) -> str:
    """What an engine loads. An adapter is merged once, since it would slow every request."""
    manifest = read_manifest(model)
    if manifest is None or manifest.base_digest is None:
        return model

    merged = user_cache_path("aspectstream", ensure_exists=True) / weights_digest(model)[:32]
    with FileLock(merged.with_suffix(".lock")):
        if not merged.exists():
            if tensors_digest(manifest.base) != manifest.base_digest:
                raise SettingsError(f"{manifest.base} has changed since {model} was tuned on it")
            log.info("Merging %s into %s, once", model, manifest.base)
            with TemporaryDirectory(dir=merged.parent) as unfinished:
                _merge(manifest.base, find_folder(model), Path(unfinished, "model"))
                Path(unfinished, "model").rename(merged)
    return str(merged)


def load_model(source: str, dtype: str, attention: str = "sdpa") -> tuple[Any, Any]:
    """The tokenizer and the model, in Transformers."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(source)
        model = AutoModelForCausalLM.from_pretrained(
            source, dtype=dtype, attn_implementation=attention
        )
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot load {source}: {error}") from error

    layers = getattr(model.config.get_text_config(), "layer_types", None) or ()
    if not {*layers} <= {"full_attention", "sliding_attention"}:
        raise SettingsError(
            f"{source} has recurrent layers: vLLM can run it, but nothing else here"
        )
    return tokenizer, model


def _merge(base: str, adapter: Path, output: Path) -> None:
    from peft import PeftModel

    tokenizer, model = load_model(base, "auto")
    PeftModel.from_pretrained(model, adapter).merge_and_unload().save_pretrained(output)
    tokenizer.save_pretrained(output)


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
