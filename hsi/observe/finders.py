"""Where the secrets in a text are, by every way of knowing one."""

from collections.abc import Iterator
from itertools import chain

from hsi.observe.arguments import argument_secrets
from hsi.observe.labels import labelled_secrets
from hsi.observe.looks import guessed_secrets
from hsi.observe.plain import plain_secrets, wallet_phrases
from hsi.observe.shapes import Span, shaped_secrets


def all_secrets(text: str) -> list[Span]:
    if not text:  # as many a field is
        return []
    lower = _lower(text)
    return sorted(chain(_placed(text, lower), guessed_secrets(text, lower), wallet_phrases(text)))


def sure_secrets(text: str) -> Iterator[Span]:
    lower = _lower(text)
    return chain(_placed(text, lower), guessed_secrets(text, lower, announced=True))


def _placed(text: str, lower: str) -> Iterator[Span]:
    return chain(
        shaped_secrets(text), labelled_secrets(text, lower), argument_secrets(text, lower), plain_secrets(text, lower)
    )


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # the one letter whose lower case is longer, and would shift every span
