"""Finding and cutting text in any language. Shared words rank what a model is shown, and never decide anything."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_STEM = 5  # cutting a word short stems it well enough in most alphabetic languages


def normal(text: str) -> str:
    """Full-width forms and letter case folded."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


def bare(text: str) -> str:
    """Letters and digits alone, which is all that a quote must get right."""
    return re.sub(r"[\W_]+", "", normal(text))


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    """Word stems, and character pairs for scripts that are written without spaces."""
    text = normal(text)
    stems = (word[:_STEM] if word.isalpha() else word for word in _WORD.findall(text))
    pairs = (run[i : i + 2] for run in _UNSPACED_RUN.findall(text) for i in range(max(1, len(run) - 1)))
    return frozenset((*stems, *pairs))


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0


def nearest(query: str, texts: Sequence[str], count: int) -> list[int]:
    """The places of the texts that share most terms with the query, rare terms and short texts counting most."""
    shared = [terms(query) & terms(text) for text in texts]
    spread = Counter(term for found in shared for term in found)
    scores = [
        sum(math.log(1 + len(texts) / spread[term]) for term in sorted(found)) / math.log(20 + len(terms(text)))
        for text, found in zip(texts, shared, strict=True)
    ]
    return sorted((index for index, score in enumerate(scores) if score), key=lambda index: -scores[index])[:count]


def shorten(text: str, limit: int) -> str:
    """For text that is already redacted: cutting first could leave part of a secret unrecognised."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def both_ends(text: str, limit: int) -> str:
    """As `shorten`, but keeps the end too, where a command's verdict and an answer's question stand."""
    half = limit // 2
    return text if len(text) <= limit + 10 else f"{text[:half]}…{text[len(text) - half :]}"
