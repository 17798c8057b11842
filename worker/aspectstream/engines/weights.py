"""Names a model's exact weights."""

import hashlib
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

_MODEL_FILES = {".safetensors", ".bin", ".gguf", ".json", ".jinja", ".model", ".txt"}


def weights_digest(model: str, revision: str | None) -> str:
    """The content hash of a model folder, or the commit of a downloaded Hugging Face model."""
    folder = Path(model)
    if not folder.is_dir():
        config = try_to_load_from_cache(model, "config.json", revision=revision)
        return Path(config).parent.name if isinstance(config, str) else f"{model}@{revision}"

    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _MODEL_FILES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
