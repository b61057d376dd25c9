"""Whether what follows a word such as "password" is the secret itself, or only talk about it."""

import re

MASK = "[REDACTED]"

_BLANK = re.compile(
    r"(?-i:x{6}|X{6})|\*{3}|\.{3}|…|^[a-z_-]{0,14}[-_]$"
    r"|(?<![a-z0-9])(?:your[-_ ]|(?:x{3,5}$|placeholder|redacted|changeme)(?![a-z0-9]))",
    re.I,
)
_REFERENCE = re.compile(
    r"""\$[{(] | \$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)(?![\w!@\#$%^*]) | %\w+%$ | %[s(]     # a variable
      | <[^<>]*(?:>|$) | \{[\w{\ .]*(?:[}\[(]|$) | [\[{(|>]\W*$ | \[[A-Za-z_\ -]+\]?$ | --?[a-z][a-z-]*$  # a slot
      | ~/ | \.\.?/ | /(?:[a-z._-]+|Users|Volumes)(?:/|$) | [A-Z]:\\ | [a-z]+://[^@]*$                # a place
      | [\w./-]+\.(?:txt|json|ya?ml|toml|env|pem|key|md|py|sh|conf)$ | \.[a-z]+$
      | [A-Za-z_][A-Za-z_.]*[(\[] | [A-Za-z_]+(?:\.[A-Za-z_]+)+$ | [A-Z]+(?:_[A-Z][A-Z0-9]*)+$        # code
      | (?:[A-Za-z_\ ]+[_\ ]|[a-z]+(?=[A-Z])|my-?)?(?i:pass(?:word|wd)?|pwd?|secret|token|(?:api-?)?key)$
    """,
    re.VERBOSE,
)
_JARGON = re.compile(
    r"(?:1password|base\d\d|(?:sha|aes|rsa|utf|[her]s)-?\d+|oauth2?|argon2\w*|pbkdf2|ed25519|x509|k8s|u?int\d+|v?\d+\.\d+"
    r"|\d+\+?-?(?:bit|byte|char|digit|day|hour|minute)s?)(?:[-.][a-z0-9-]+)?|\d{4}-\d\d-\d\d|\d\d?-\d\d",
    re.I,
)
_COMMON_WORD = re.compile(
    r"""[a-z-]+(?:ed|ing|ly|ive|[ai]ble|less|tion|ment) | true|false|none|null|nil|yes|str|string|text|bytes|bool
      | boolean|optional|invalid|valid|wrong|incorrect|correct|empty|blank|unset|unknown|hidden|weak|strong|short
      | long|safe|secure|insecure|same|different|fine|good|right|mandatory|necessary|private|public|random|unique
      | here|there|below|above|gone|lost|stale|default|error|flag|option|value|field|prompt|parameter
      | with|from|when|that|this|then|only|instead|will|must|takes|sets|write|read|plain|bearer|basic|header
      | keychain|and/or|or/and|vault|bitwarden|lastpass|keepass|example|test
    """,
    re.I | re.VERBOSE,
)
_WORDS = re.compile(r"[A-Za-z]+(?:[-_/'][A-Za-z]+)*")


def is_placeholder(value: str, by_name: bool = True) -> bool:
    """A blank to fill in or, with `by_name`, a variable, path or expression that says where the secret is."""
    return bool(_BLANK.search(value) or (by_name and _REFERENCE.match(value)))


def could_be_password(value: str) -> bool:
    """For a place where nothing but a password stands, so that even a plain word is one."""
    if len(value) < 4 or value[0] in " ),;" or is_placeholder(value):
        return False
    return not (_COMMON_WORD.fullmatch(value) or _JARGON.fullmatch(value))


def looks_like_password(value: str) -> bool:
    """For running text, where a plain word is most often just the next word."""
    if not could_be_password(value) or " " in value:
        return False
    if _WORDS.fullmatch(value):
        return value.count("-") >= 2 or sum(map(str.isupper, value[1:])) >= 2 <= sum(map(str.islower, value))
    return value.isascii() and any(map(str.isalnum, value))


def could_be_token(value: str) -> bool:
    """Stricter than for a password: parsers and language models have tokens too."""
    return (
        len(value) >= 6 and " " not in value and (len(value) >= 12 or not value.isdigit()) and could_be_password(value)
    )


def looks_like_token(value: str) -> bool:
    if len(value) < 8 or not value.isascii() or not could_be_token(value):
        return False
    return any(map(str.isdigit, value)) or (len(value) >= 20 and value.isalpha())
