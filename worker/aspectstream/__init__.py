"""What customers praise and complain about, review by review."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aspectstream.errors import AspectstreamError, ReviewError, SettingsError
from aspectstream.events import Opinion, Result, Span
from aspectstream.reviews.review import Review
from aspectstream.settings import MethodSettings, ModelSettings

if TYPE_CHECKING:
    from aspectstream.api import analyze, open_extractor
    from aspectstream.extraction.extractor import Extractor

__all__ = [
    "AspectstreamError",
    "Extractor",
    "MethodSettings",
    "ModelSettings",
    "Opinion",
    "Result",
    "Review",
    "ReviewError",
    "SettingsError",
    "Span",
    "analyze",
    "open_extractor",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts at once.
    if name in __all__:
        return getattr(import_module("aspectstream.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
