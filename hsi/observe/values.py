"""How much a value looks like a secret, rather than like a name, a blank or talk about one."""

import re
from enum import IntEnum

MASK = "[REDACTED]"

_VALUE = re.compile(
    r"""(?P<quote>\\{0,15}["'`])(?P<quoted>.{0,512}?)(?<!\\)(?P=quote)
      | [「『“](?P<bracketed>[^」』”\n]{1,200})
      | (?:\\{0,15}["'`])?(?P<bare>(?:(?![&;,][\w.-]{1,40}=|</|\\{1,15}[nrt"'])[!\#-&(-_a-~])+)""",
    re.VERBOSE,
)
_BLANK = re.compile(
    r"(?-i:x{6}|X{6})|\*{3}|\.{3}|…|^[a-z_-]{0,14}[-_]$"
    r"|(?<![a-z0-9])(?:your[-_ ]|(?:x{3,5}$|placeholder|redacted|changeme)(?![a-z0-9]))",
    re.I,
)
_REFERENCE = re.compile(
    r"""\$[{(] | \$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)(?![\w!@\#$%^*]) | %\w+%$ | %[s(]     # a variable
      | <[^<>]*(?:>|$) | \{[\w{\ .]*(?:[}\[(]|$) | [\[{(|>]\W*$ | [\[(][A-Za-z_\ -]+[\])]?$ | --?[a-z][a-z-]*$  # a slot
      | ~/ | \.\.?/ | /(?:[a-z._-]+|Users|Volumes)(?:/|$) | [A-Z]:[\\/] | [a-z]+://[^@]*$                # a place
      | [\w./-]+\.(?:txt|json|ya?ml|toml|env|pem|key|md|py|sh|conf)$ | \.[a-z]+$
      | (?![A-Z][a-z]+\(\d{2})[A-Za-z_][A-Za-z_.]*[(\[] | (?![A-Z][a-z]+\.[A-Z][a-z]+$)[A-Za-z_]+(?:\.[A-Za-z_]+)+$
      | [A-Z]+(?:_[A-Z][A-Z0-9]*)+$        # code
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
      | keychain|and/or|or/and|vault|bitwarden|lastpass|keepass|example|test|mine|yours|ours
    """,
    re.I | re.VERBOSE,
)
_NAME = re.compile(r"(?:id=.*|[a-z]{1,14}\d{0,2}(?:[-_/.](?:[a-z]{1,14}\d{0,2}|k8s|\d{1,4}))+)")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SYLLABLES = re.compile(r"(?=.{3})(?:[^aeiouy\d]{0,3}[aeiouy]{1,3})+[^aeiouy\d]{0,3}", re.I)
_SEGMENT = re.compile(r"[-_.]")
_HEX = re.compile(r"(?:0x)?[0-9a-f-]+", re.I)
_NOT_A_VALUE = re.compile(
    r"""\.[a-z][a-z0-9]{0,4}$ | \d\.\d | @(?:v?\d\d?|latest|sha\d+)$ | ^[-+.@\#%&*^~]    # a file, a version, code
      | \d{4}-\d\d-\d\d | %[0-9A-F]{2}.*%[0-9A-F]{2} | &&|\*\*|\+\+|\$\$ | ^\d+[a-zA-Z]{1,4}$ | \dx\d+$
      | ^[\w-]+@[a-z][a-z-]*\d{0,2}$ | ^[a-z][\w-]*\#\d+$ | ^[A-Z]+-\d+$                     # a host, an issue
    """,
    re.VERBOSE,
)
_LETTERS = re.compile(r"[A-Za-z!@#$%^&*]+")
_SYMBOL = re.compile(r"[!@#$%^&*]")
_WORDS = re.compile(r"[A-Za-z]+(?:[-_/'][A-Za-z]+)*")


class Look(IntEnum):
    ORDINARY = 0
    PLAIN = 1  # a word and a digit, as many a host or product is named
    CHOSEN = 2  # as people make up passwords: capitals, words and several digits
    KEY = 3  # long and without words, as hashes and ids are too
    RANDOM = 4  # capitals, small letters and digits in no order
    ODD = 5  # letters, digits and a symbol that no name has


def look_of(value: str) -> Look:
    if not 6 <= len(value) <= 200 or " " in value or not value.isascii() or value.lower() == value.upper():
        return Look.ORDINARY
    digits, has_symbol = sum(map(str.isdigit, value)), bool(_SYMBOL.search(value.rstrip("!*")))
    is_letters = len(value) >= 10 and _LETTERS.fullmatch(value)
    if not (digits or has_symbol or is_letters) or _NOT_A_VALUE.search(value) or not could_be_password(value):
        return Look.ORDINARY
    is_mixed = value != value.lower() and value != value.upper()
    if not digits:  # one generated password in ten has none
        if is_letters and _is_wordless(value):
            return Look.CHOSEN
        return Look.PLAIN if has_symbol else Look.ORDINARY
    if _HEX.fullmatch(value):
        return Look.KEY if len(value) >= 16 else Look.ORDINARY
    if has_symbol or (value.endswith("!") and (digits >= 2 or is_gibberish(value))):
        return Look.ODD if is_mixed and len(value) >= 8 else Look.CHOSEN
    longest = max(_SEGMENT.split(value), key=len)
    if is_gibberish(longest) and (longest == value or len(longest) >= 30):  # ids have a prefix and are shorter
        return Look.RANDOM
    if len(longest) >= 16 and _share_in_words(longest) < 0.6:
        return Look.KEY
    if "_" in value and not is_mixed:
        return Look.ORDINARY
    return Look.CHOSEN if len(value) >= 8 and digits >= 2 and (is_mixed or digits >= 4) else Look.PLAIN


def is_gibberish(value: str) -> bool:
    has_all = value != value.lower() and value != value.upper() and any(map(str.isdigit, value))
    return has_all and len(value) >= 8 and _is_wordless(value)


def _is_wordless(value: str) -> bool:
    return len(_RUN.findall(value)) >= 5 and _share_in_words(value) < 0.55


def _share_in_words(value: str) -> float:
    words = (run for run in _RUN.findall(value) if run[-1].islower() and _SYLLABLES.fullmatch(run[:24]))
    return sum(map(len, words)) / len(value)


def is_name(value: str) -> bool:
    """Small words joined as in the name of a resource or a branch."""
    return bool(_NAME.fullmatch(value))


def value_at(text: str, at: int) -> tuple[int, int]:
    match = _VALUE.match(text, at)
    if not match:
        return at, at
    if not match["bare"]:
        return match.span("quoted" if match["quote"] else "bracketed")
    value = match["bare"]
    return match.start("bare"), match.start("bare") + len(value.rstrip(".,;:?)]}\\"))


def is_placeholder(value: str, by_name: bool = True) -> bool:
    """A blank to fill in or, with `by_name`, a variable, path or expression that says where the secret is."""
    value = value[:600]
    return bool(_BLANK.search(value) or (by_name and _REFERENCE.match(value)))


def could_be_password(value: str) -> bool:
    """For a place where nothing but a password stands, so that even a plain word is one."""
    value = value[:600]  # the patterns are not linear, and its start says enough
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
