"""Finding and cutting text in any language. Shared words rank what a model is shown, and never decide anything."""

import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_STEM = 5  # cutting a word short stems it well enough in most alphabetic languages


def normal(text: str) -> str:
    """Full-width forms and letter case folded."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


def bare(text: str) -> str:
    """Letters and digits alone, which is all that a quote must get right."""
    return re.sub(r"[\W_]+", "", normal(text))


def terms(text: str) -> frozenset[str]:
    """Word stems, and character pairs for scripts that are written without spaces."""
    return frozenset(chain.from_iterable(map(_terms_of_word, _words(text))))


def _words(text: str) -> set[bytes]:
    """Split as bytes, which is several times faster than a pattern. Marks beyond ASCII are left for the next step."""
    return set(normal(text).encode(errors="replace").translate(_SEPARATORS).split())


@lru_cache(maxsize=32_768)
def _terms_of_word(data: bytes) -> tuple[str, ...]:
    text = data.decode()
    stems = (word[:_STEM] if word.isalpha() else word for word in _WORD.findall(text))
    pairs = (run[i : i + 2] for run in _UNSPACED_RUN.findall(text) for i in range(max(1, len(run) - 1)))
    return (*stems, *pairs)


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0


class TermIndex:
    """For many searches of the same texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._places: dict[str, array[int]] = defaultdict(lambda: array("I"))
        self._sizes: list[int] = []
        for place, text in enumerate(texts):
            found = terms(text)
            self._sizes.append(len(found))
            for term in found:
                self._places[term].append(place)

    def nearest(self, query: str, count: int) -> list[int]:
        """The places of the texts that share most terms with the query, rare terms and short texts counting most."""
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(terms(query) & self._places.keys()):
            weight = math.log(1 + len(self._sizes) / len(self._places[term]))
            for place in self._places[term]:
                scores[place] += weight
        return sorted(scores, key=lambda place: (-scores[place] / math.log(20 + self._sizes[place]), place))[:count]


def nearest(query: str, texts: Iterable[str], count: int) -> list[int]:
    return TermIndex(texts).nearest(query, count)


def shorten(text: str, limit: int) -> str:
    """For text that is already redacted: cutting first could leave part of a secret unrecognised."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def both_ends(text: str, limit: int) -> str:
    """As `shorten`, but keeps the end too, where a command's verdict and an answer's question stand."""
    half = limit // 2
    return text if len(text) <= limit + 10 else f"{text[:half]}…{text[len(text) - half :]}"
