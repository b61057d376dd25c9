"""Take secrets out of text. Guards refuse whatever this would change, so ordinary text must come through untouched."""

import json
import re
from collections.abc import Callable
from itertools import islice
from string import ascii_letters, digits
from typing import Any

from hsi.observe.shapes import MAX_PRIVATE_KEY_CHARS, Span
from hsi.observe.values import MASK, is_placeholder

__all__ = ["CUT", "MASK", "clip", "has_secret", "redact", "redact_value", "surely_has_secret"]

Redactor = Callable[[str], str]

CUT = "\n[…]\n"
MAX_ITEMS = 50  # of one list or object
MAX_DEPTH = 8

_KEY_CHARS = ascii_letters + digits + "_+/.~%-"
_PASSES = 8
_MARGIN = 200  # read beyond a cut, so that a secret across it is seen with its label
_LONGEST_LINE = 4096  # a cookie header is secret to its end
_BETWEEN_WORDS = re.compile(r"(\s+)")


def has_secret(text: str) -> bool:
    return bool(_secrets(text))


def surely_has_secret(text: str) -> bool:
    """Without the weaker guesses. A wrong mask costs one word, but a wrong lock costs a whole file."""
    from hsi.observe.finders import sure_secrets

    return any(sure_secrets(text))


def redact(text: str, extra: Redactor | None = None) -> str:
    """Replace each secret with `MASK`. Whatever `extra` hides, even in part, is masked whole."""
    for _ in range(_PASSES):  # a mask can bring a label and a value together
        if not (spans := _secrets(text)):
            return _apply(extra, text)
        text = _masked(text, spans, 0, len(text))
    return MASK  # a text that uncovers secrets without end would take a pass for each


def clip(text: str, limit: int, extra: Redactor | None = None) -> str:
    """At most `limit` redacted characters, from both ends. The middle of a long text is never read."""
    room, is_clean = max(0, limit - len(CUT)), False
    if len(text) > limit + 2 * _MARGIN:
        head, tail = _head(text, room // 2), _tail(text, room - room // 2)
        text = head + CUT + tail
        is_clean = MASK not in text and not has_secret(head[-60:] + CUT + tail[:60])  # then no second pass is needed
    text = _apply(extra, text) if is_clean else redact(text, extra)
    while len(text) > limit:  # masks can be longer than what they hide
        if not room:
            return ""
        text = redact(_head(text, room // 2) + CUT + _tail(text, room - room // 2))
        room = max(0, room - len(MASK))
    return text.encode(errors="replace").decode()  # a file name that is not UTF-8 leaves half a character in JSON


def redact_value(obj: Any, limit: int, extra: Redactor | None = None) -> Any:
    """A redacted copy of a JSON value: each string at most `limit` characters, and about four times that in all."""
    from hsi.observe.labels import is_secret_field

    room = 4 * limit

    def copy(value: Any, name: str, depth: int) -> Any:
        nonlocal room
        room -= 4
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict | list | tuple) and depth >= MAX_DEPTH:
            return CUT.strip()
        if isinstance(value, dict):
            fields = islice(value.items(), MAX_ITEMS)
            return {key(str(k)): copy(v, str(k), depth + 1) for k, v in fields if room > -limit}
        if isinstance(value, list | tuple):
            flags = [name, *(v if isinstance(v, str) and v.startswith("--") else name for v in value[:MAX_ITEMS])]
            return [copy(v, flag, depth + 1) for v, flag in zip(value[:MAX_ITEMS], flags, strict=False) if room > 0]
        text = str(value)
        if is_secret_field(name, text[:_LONGEST_LINE]):
            return MASK
        if isinstance(value, int | float):
            return value
        if (inner := _json_within(text, limit)) is not None and (clean := copy(inner, name, depth + 1)) != inner:
            text = json.dumps(clean, ensure_ascii=False)
        text = clip(text, min(limit, max(room, 80)), extra)  # short fields after a long one still say what a call did
        room -= len(text)
        return text

    def key(name: str) -> str:
        nonlocal room
        name = name if len(name) <= 12 and name.isidentifier() else clip(name, 200)  # no key is that short
        room -= len(name)
        return name

    return copy(obj, "", 0)


def _json_within(text: str, limit: int) -> Any:
    """JSON in a string, when escapes in it may hide a secret from the patterns."""
    if len(text) > limit or not text.startswith(("{", "[")) or "\\u" not in text:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _secrets(text: str) -> list[Span]:
    import hsi.observe.finders  # its patterns are slow to compile, and most runs redact nothing

    return hsi.observe.finders.all_secrets(text)


def _masked(text: str, spans: list[Span], start: int, end: int) -> str:
    """`text[start:end]` with every span that reaches into it masked."""
    parts: list[str] = []
    for left, right in spans:
        if right > start and left < end:
            if left > start or not parts:
                parts += text[start:left], MASK
            start = right
    return "".join(parts) + text[start:end]


def _head(text: str, size: int) -> str:
    window = text[: size + _MARGIN]
    end = len(text[:size].rstrip(_KEY_CHARS)) or size  # half a word may be half a key
    return _masked(window, _secrets(window), 0, end)


def _tail(text: str, size: int) -> str:
    start = len(text) - len(text[max(0, len(text) - size) :].lstrip(_KEY_CHARS))
    first = max(0, start - _MARGIN)
    for opening, reach in (("-----BEGIN", MAX_PRIVATE_KEY_CHARS), ("ookie", _LONGEST_LINE)):
        if (found := text.rfind(opening, max(0, start - reach), start)) >= 0:
            first = min(first, max(0, found - 1))
    window = text[first:]
    return _masked(window, _secrets(window), start - first, len(window))


def _apply(extra: Redactor | None, text: str) -> str:
    hidden = extra(text) if extra else text
    return text if hidden == text else redact(_mask_differences(text, hidden))


def _mask_differences(text: str, hidden: str) -> str:
    before, after = _BETWEEN_WORDS.split(text), _BETWEEN_WORDS.split(hidden)
    if len(before) != len(after):
        known = set(before)
        return "".join(word if word in known else MASK for word in after)
    return "".join(old if old == new else _mask_difference(old, new) for old, new in zip(before, after, strict=True))


def _mask_difference(old: str, new: str) -> str:
    """Mask where two words differ, out to the ends of the key that the difference is in."""
    start = len(_shared_start(old, new).rstrip(_KEY_CHARS))
    end = len(old) - len(_shared_start(old[start:][::-1], new[start:][::-1]).rstrip(_KEY_CHARS + "="))
    return old if is_placeholder(old[start:end]) else old[:start] + MASK + old[end:]


def _shared_start(old: str, new: str) -> str:
    return old[: next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))]
