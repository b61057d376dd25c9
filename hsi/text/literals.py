"""What must never be invented or lost: URLs, paths, flags, file and host names, numbers."""

import re
from typing import Literal

from hsi.text.words import normal

Sort = Literal["number", "flag", "address", "name"]

# ASCII only, so that a Korean particle or a Chinese word glued to a path is not taken for part of it.
# After a letter of a spaced script (U+00C0 to U+0DFF), a hyphen or a slash only joins two words.
_LITERAL = re.compile(
    r"""[a-z][a-z0-9+]{1,15}://[\w\-.~:/?#@!$&*+=%]+  # URL
    | (?<![\w<>`)*\u00c0-\u0dff])(?:~|\.{1,2}|[a-z]:)?[/\\][\w\-.@+/\\]+  # path
    | (?<![\w`)>*\u00c0-\u0dff-])--?[a-z][\w-]*  # flag
    | \d+(?:[.:]\d+)*(?![\d/_]|\.\w)  # number
    | \w[\w-]{0,255}(?:[./_@]\w[\w-]*)+/?  # host, file name, relative path, identifier
    | (?<![\w-])[a-z][a-z-]*\d[\w-]*  # name with a digit
    | \d+""",
    re.ASCII | re.VERBOSE,
)
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_THOUSANDS = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})+(?!,?\d)")
_LIST_NUMBER = re.compile(r"^[ \t#>*]*\(?\d{1,2}[.)、](?!\d)", re.MULTILINE)
_STEP_NUMBER = re.compile(r"(?<![^\s:;。])\(?(\d{1,2})[.)、](?!\d)")
_PLACEHOLDER = re.compile(r"<[^<>\n]{1,40}>|\{\{?[^{}\n\"':]{1,40}\}\}?")
_PROSE = re.compile(r"(?:[a-z]\.)+[a-z]|[a-z-]+(?:/[a-z-]+)+")  # "e.g", and "either/or"
_HOST = re.compile(
    r"""(?:://|(?<=\w)@(?![\d.]{1,6}(?![\w.-])))(?:[^/@\s]*@)?([\w.-]+\.[\w-]+)  # in a URL, or after a user's name
    | (?<![\w./-])((?:[\w-]+\.){2,}[\w-]+ | [\w-]+\.[a-z]{2,}(?=:[/~]|(?::\d+)?/))""",
    re.ASCII | re.VERBOSE,
)
# Versions and files. No top-level domain is one of these.
_NO_HOST = re.compile(r"v[\d.]+|.*\.(?:gz|bz2|xz|zst|json|ya?ml|toml|[jt]sx?|css|html|txt|csv|log|sql|bak|conf)")


def literals(text: str) -> set[str]:
    """In lower case. A placeholder is none, and splits the path that it stands in."""
    text = _PLACEHOLDER.sub(" ", _without_step_numbers(_ungrouped(_folded(text))))
    found = {value.rstrip(".:/\\?!*=-") for value in _LITERAL.findall(text)}
    return {value for value in found if value.strip(".~-") and not _PROSE.fullmatch(value)}


def _folded(text: str) -> str:
    """As `normal`, and with the digits of every script in ASCII."""
    return normal(text) if text.isascii() else _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), normal(text))


def _ungrouped(text: str) -> str:
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text) if "," in text else text


def _without_step_numbers(text: str) -> str:
    """Within a line, "2." numbers a step only in a count from 1. In "Debian 12." it is a value."""
    found = {int(number) for number in _STEP_NUMBER.findall(text)}
    steps = next(count for count in range(100) if count + 1 not in found)
    if steps > 1:
        text = _STEP_NUMBER.sub(lambda step: " " if 0 < int(step[1]) <= steps else step[0], text)
    return _LIST_NUMBER.sub(" ", text)


def hosts(text: str) -> set[str]:
    return {sure or name for sure, name in _HOST.findall(normal(text)) if not _NO_HOST.fullmatch(name)}


def sort_of(value: str) -> Sort:
    if "://" in value or re.search(r"\w@[\w-]+\.[a-z]|^\d+(?:\.\d+){3}", value):
        return "address"
    return "number" if value[0].isdigit() else "flag" if value[0] == "-" else "name"


def occurs(value: str, text: str) -> bool:
    """Whether `text` holds the value whole: 22 is not in 2290, nor --force in --force-all."""
    before = r"(?<!\d)" if value[0].isdigit() else r"(?<![a-z0-9])" if value[0] not in "/\\." else ""
    after = r"(?!\d)" if value[-1].isdigit() else r"(?![a-z0-9_]|-[a-z])"
    whole, text = re.compile(before + re.escape(value) + after), _folded(text)
    return bool(whole.search(text) or (value[0].isdigit() and whole.search(_ungrouped(text))))
