"""Secrets that give themselves away by their shape, whatever stands around them."""

import re
from collections.abc import Iterator

from hsi.observe.values import is_name, is_placeholder

Span = tuple[int, int]

MAX_PRIVATE_KEY_CHARS = 16_000

_VENDOR_KEY = re.compile(
    r"""(?<![A-Za-z0-9](?<!\\[nrt])(?<!%[23][0-9A-F]))(?:  # starts a word, or follows an escape
        sk-(?!learn|ssh-|ecdsa-)[\w-]{10,}
      | (?:[sr]k_(?:live|test)|gh[pousr]|github_pat|whsec|do[opr]_v1|bb_live)_\w{10,}
      | (?:xox[abeprs]|xapp-\d|glpat|tvly)-[\w-]{10,}
      | (?:sk|hf|r8|npm|gsk|ntn|exa|fal|fw|fpk|syt|brv|mem0|shpat|lin_api)_[A-Za-z0-9]{20}[\w-]*
      | (?:xai|pplx|fc|fw|hsk|pypi|nvapi)-[A-Za-z0-9]{20}[\w-]*
      | A[KS]IA[A-Z0-9]{16}
      | (?:AIza|ya29\.|gAAAA)[\w-]{20,}=*
      | SG\.[\w-]{16,}(?:\.[\w-]+)?
      | eyJ[\w-]{10,}(?:=*\.[\w-]+){0,4}=*
    )""",
    re.ASCII | re.VERBOSE,
)
# Quick to rule out, and in every key above: a mark or a capital inside a word, with ten characters after it.
_KEY_BODY = re.compile(r"[-_.A-Z](?<=[A-Za-z0-9].)[\w-]{10}", re.ASCII)
_TAKES_NAME = re.compile(r"(?:install|add|checkout|switch|merge|branch|origin|cd|-b)[ /]$")
_BOT_TOKEN = re.compile(r":(?<=\d{8}:)(AA[\w-]{30,})", re.ASCII)
_WEBHOOK = re.compile(r"/(?:(?<=slack\.com/)services|api/webhooks)/([A-Z0-9]+/[\w/-]{20,})", re.ASCII)
_PRIVATE_KEY = re.compile(
    rf"""-----BEGIN[A-Z0-9\ ]{{0,30}}PRIVATE\ KEY(?:\ BLOCK)?-----(
        (?:(?!-----).){{0,{MAX_PRIVATE_KEY_CHARS}}}+-----END[A-Z0-9\ ]{{0,50}}-*
      | (?:.{{0,120}}?[A-Za-z0-9+/=]{{32,}}+)*+(?:(?:\r?\n|\\+n)[A-Za-z0-9+/=]+)?  # its end was cut off
    )""",
    re.DOTALL | re.VERBOSE,
)
# Lines of base64: a private key whose first line was cut off before we saw it.
_KEY_LINES = re.compile(
    r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,76}+(?:\r?\n|\\+n)){2,}+(?:[A-Za-z0-9+/=]++(?![^\r\n\\\"]))?"
)
_BASE64_AS_X = bytes(ord("x" if re.match(r"[A-Za-z0-9+/]", chr(byte)) else " ") for byte in range(256))
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{12}")


def shaped_secrets(text: str) -> Iterator[Span]:
    for match in _VENDOR_KEY.finditer(text) if _KEY_BODY.search(text) else ():
        is_named = is_name(match[0]) and _TAKES_NAME.search(text, max(0, match.start() - 20), match.start())
        if not is_named and not is_placeholder(match[0], by_name=False):
            yield match.span()
    for pattern in (_BOT_TOKEN, _WEBHOOK):
        yield from (match.span(1) for match in pattern.finditer(text) if not is_placeholder(match[1]))
    yield from (match.span() for match in _PRIVATE_KEY.finditer(text) if _KEY_MATERIAL.search(match[1]))
    if b"x" * 60 in text.encode("ascii", "replace").translate(_BASE64_AS_X):  # ten times as fast as the pattern
        yield from (match.span() for match in _KEY_LINES.finditer(text) if _is_base64(match[0]))


def _is_base64(lines: str) -> bool:
    """As opposed to a list of hashes or paths: about two in five characters are capitals."""
    return 0.25 < sum(map(str.isupper, lines)) / len(lines) < 0.75
