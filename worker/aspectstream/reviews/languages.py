"""Which language a review is in, where that is beyond doubt."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from aspectstream.errors import SettingsError

ANY = "any"

# The opening of a review is enough, and bounds the time.
_SAMPLE_LENGTH = 2000
_LIKELY = 0.5
_RULED_OUT = 0.01
_NO_LANGUAGE = "zxx"


class LanguageFilter:
    """Lets through whatever may be in one of a model's languages. With none, everything."""

    def __init__(self, languages: Collection[str]) -> None:
        check_languages(languages)
        self.languages = () if ANY in languages else tuple(sorted(languages))

    def find_other(self, text: str) -> str | None:
        """The text's language, if it surely is none of ours."""
        if not (self.languages and text):
            return None
        chances = dict(_identifier().rank(text[:_SAMPLE_LENGTH].lower()))
        best: str = next(iter(chances))
        ours = sum(chances[language] for language in self.languages)
        sure = chances[best] > _LIKELY and ours < _RULED_OUT
        return best if sure and best != _NO_LANGUAGE else None


def check_languages(languages: Collection[str]) -> None:
    if ANY in languages:
        return
    for language in sorted(languages):
        if language not in _identifier().nb_classes:
            raise SettingsError(f"--languages takes codes such as en or de, not {language!r}")


def common_languages(texts: Iterable[str]) -> tuple[str, ...]:
    """The languages that are likely for at least a twentieth of the texts in which one is."""
    guesses = (_identifier().classify(text[:_SAMPLE_LENGTH].lower()) for text in texts)
    counts = Counter(language for language, chance in guesses if chance > _LIKELY)
    del counts[_NO_LANGUAGE]
    return tuple(sorted(name for name, count in counts.items() if count >= counts.total() / 20))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
