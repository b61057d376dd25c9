"""Secrets known by what stands before them: a name, a long flag, a header, a URL's user or a phrase.

Patterns run on lower-cased text, the slow ones only where one of their words is, which keeps a hook fast.
"""

import re
from collections.abc import Callable, Iterator

from hsi.observe.cues import PASSWORD, TOKEN
from hsi.observe.shapes import Span
from hsi.observe.values import (
    could_be_password,
    could_be_token,
    is_name,
    is_placeholder,
    looks_like_password,
    looks_like_token,
    value_at,
)

_SHORT = r"pass(?<![a-z]pass)|pwd|pw(?<![a-z]pw)|psk|pin(?<![a-z]pin)(?: code)?"
_KEY = r"key|sig(?:nature)?"
_NAME = rf"(?P<password>{PASSWORD}|{_SHORT})|{TOKEN}|auth|(?P<key>{_KEY})"
_SUFFIX = r"(?:[_-]?\d{1,3}|[_-](?:value|base|prod|production|dev|staging|live|test|old|new))?"

_LABEL = re.compile(rf"(?:{_NAME}){_SUFFIX}(?![a-z0-9_])")
_SECRET_NAME = re.compile(rf"(?:{_NAME}|(?P<header>authorization|cookie)){_SUFFIX}$")
_ASSIGNS = re.compile(
    r"(?:\\{0,15}[\"']\]?|\*\*)?[ \t]{0,20}(=>|:=|=(?!=)|[:：](?!:))(?:\*\*(?= ))?[ \t]{0,20}|(>)(?=[^<\s]{1,200}</)"
    r"|[\"']?,?\s{1,20}[\"']?value[\"']?[:=] ?"  # the name and the value are fields of their own
)
_PRODUCT = re.compile(r"[A-Z][a-z]+\d")
_FLAG = re.compile(r"(?<![a-z0-9])--?[a-z-]{0,30}$")
_SAYS = re.compile(
    r"(?: (?:for|of|to|on|at|in|fürs?|vo[mn]|zu[mr]|d[aeou]|de[lrs]|pour|para|от|для|к)(?: [^\s]{1,40}){1,4}?)?"
    r"(?:(?: (?:is|was|should be|will be|(?:has been |was |is )?(?:changed|set|reset) to|to)|'s)(?: now| still)?:? |: "
    r"|(?P<european> (?:ist|lautet|est?|é|это|[—–:])(?: jetzt| maintenant| ahora| agora)?:? ))"
    r"| ?(?:[はがを는은를을이가]|[就也还]?是|[改设設]?置?[为為成])"
    r"[^\x00-\x7f。、，「『“]{0,4}?[ 、，:：　]{0,3}(?=[!-~「『“])"
)
_CLAUSE_ENDS = re.compile(r"[.,;!]?[ \t]{0,20}(?:$|[\r\n\"。，]|\\n|です|だ|입니다|이에요|예요|이?야)|[.,;] ")

_AUTHORIZATION = re.compile(
    r"authorization\\{0,15}[\"']?[:=] ?\\{0,15}[\"']?(?:(?:bearer|basic|token|digest|bot|apikey) +)?"
)
_BEARER = re.compile(r"bearer +")
_COOKIE = re.compile(
    r"cookie(?:\\{0,15}[\"']?: ?| (?=[\"']))\\{0,15}[\"']?([\w.-]{1,80}=[^\s;\"'\\`]+(?:; ?[^\s;\"'\\`]+)*)"
)
_URL_USER = re.compile(
    r"://(?:[^\s:/@\"']{0,200}+:(?!\d+[/?])([^\s/\"']{1,2000}|[^\s@\"']{1,60})|([a-z0-9_-]{20,200}))@"
)
_URL_PARAMETER = re.compile(r"[?&](?:code|session(?:_?id)?|jwt|sid)=")

# One of these is in every ASCII label.
_STEMS = re.compile(r"pass|pw|psk|pin|token|se(?:cret|nha)|c(?:redential|ontrasena)|ke(?:y|nnwort)|auth|sig")
_OTHER_SCRIPT = re.compile(r"[^\x00-\x7f\u2000-\u2bff]")  # no label has a dash, an ellipsis, an arrow or a box

Judge = Callable[[str], bool]


def labelled_secrets(text: str, lower: str) -> Iterator[Span]:
    yield from _named(text, lower)
    yield from _after(_AUTHORIZATION, looks_like_password, text, lower)
    yield from _after(_BEARER, looks_like_token, text, lower)
    if "?" in text or "&" in text:
        yield from _after(_URL_PARAMETER, _is_long_token, text, lower)
    for match in _COOKIE.finditer(lower):
        if not all(is_placeholder(pair.partition("=")[2]) for pair in text[slice(*match.span(1))].split(";")):
            yield match.span(1)
    for match in _URL_USER.finditer(lower):
        start, end = match.span(match.lastindex or 0)
        if not is_placeholder(text[start:end]) and (match[1] or looks_like_token(text[start:end])):
            yield start, end


def is_secret_field(name: str, value: str) -> bool:
    """Whether a JSON field's name makes its whole value a secret."""
    label = _SECRET_NAME.search(name[-60:].lower())
    if not label:
        return False
    if label["header"]:
        return len(value) >= 4 and not is_placeholder(re.split("[ =]", value)[-1])
    return _judge_assignment(label, name, certain=True)(value)


def _named(text: str, lower: str) -> Iterator[Span]:
    at = 0
    for label in _labels(lower):
        if label.start() < at:
            continue
        for start, judge in _readings(label, text, lower):
            start, end = value_at(text, start)
            if judge(text[start:end]) and not _only_names(label, text, text[start:end]):
                yield start, end
                at = end
                break
            if end - start > 200:  # never read a long value twice
                at = end


def _only_names(label: re.Match[str], text: str, value: str) -> bool:
    """Clusters, vaults and style sheets have secrets and tokens with names, and a list has a token for each page."""
    before = text[max(0, label.start() - 5) : label.start()].lower()
    if before.endswith(("page", "page_", "page-")):
        return True
    if label["key"] or "/" in value:
        return is_name(value)
    stands_alone = not (before[-1:].isalnum() or before[-1:] == "_" or text[slice(*label.span())].isupper())
    return (
        stands_alone and label[0] in ("secret", "token", "auth") and bool(is_name(value) or _PRODUCT.fullmatch(value))
    )


def _labels(lower: str) -> Iterator[re.Match[str]]:
    """`_LABEL.finditer`, but among ASCII letters only near a stem, which is three times as fast."""
    if not lower.isascii() and _OTHER_SCRIPT.search(lower):
        yield from _LABEL.finditer(lower)
        return
    at = 0
    while stem := _STEMS.search(lower, at):
        label = _LABEL.search(lower, max(at, stem.start() - len("encryption_")), stem.end() + 40)
        if label and label.start() <= stem.start():
            yield label
            at = label.end()
        else:
            at = stem.start() + 1


def _readings(label: re.Match[str], text: str, lower: str) -> Iterator[tuple[int, Judge]]:
    """Where this label's value may start, and how much it must look like a secret there."""
    at, word = label.end(), label[0]
    before = text[max(0, label.start() - 32) : label.start()]
    if before.lower().endswith(("unexpected ", "next ", "near ")):  # a parser's token
        return
    name = before[-1:] + text[label.start() : at]
    is_password = bool(label["password"]) and word not in ("pass", "pin", "psk")
    if assigns := _ASSIGNS.match(lower, at):
        spaced = assigns[0].endswith(" ") and assigns[1] != ":"  # `a = b` is code, where b is a name
        certain = _is_quoted(text, assigns.end()) or (
            not spaced and (assigns[1] not in (":", "：") or (is_password and _ends_clause(text, assigns.end())))
        )
        yield assigns.end(), _judge_assignment(label, name, certain)
    elif label["key"] or word in ("auth", "pass", "pin"):
        if word in ("key", "pin") and (says := _SAYS.match(lower, at)):
            yield says.end(), _is_pin if word == "pin" else _is_random
        elif text[at : at + 1] == " " and word == "pass" and before.endswith("--"):
            yield at + 1, could_be_password
    elif text[at : at + 1] == " " and _FLAG.search(before):
        yield at + 1, could_be_password if is_password else _is_token_argument
    else:
        if says := _SAYS.match(lower, at):
            # Only in English are the words known that follow "is" and are no password, such as "required".
            stated = not says["european"] and not says[0].endswith((" to ", ": ")) and _ends_clause(text, says.end())
            certain = stated or _is_quoted(text, says.end(), "\"'「『“")
            yield (
                says.end(),
                (could_be_password if certain else looks_like_password) if is_password else looks_like_token,
            )
        if text[at : at + 1] in " 「" or not word.isascii():
            yield at + (text[at : at + 1] == " "), _is_mixed_password if is_password else _is_long_token


def _judge_assignment(label: re.Match[str], name: str, certain: bool) -> Judge:
    if label["key"]:  # most keys are not secret: only OTHER_KEY=, ?key= and ?sig= are suspect
        return _is_long_token if name.isupper() or name[0] in "?&" or label["key"] == "signature" else _is_random
    if label[0] == "pin":
        return _is_pin
    if label["password"]:
        return (
            could_be_password if certain and (label[0] != "pass" or name[0] == "_") else _is_unsure_password(label[0])
        )
    return could_be_token if certain and label[0] != "auth" else looks_like_token


def _is_unsure_password(word: str) -> Judge:
    return _is_mixed_password if word == "pass" else looks_like_password


def _after(label: re.Pattern[str], judge: Judge, text: str, lower: str) -> Iterator[Span]:
    at = 0
    while match := label.search(lower, at):
        start, at = value_at(text, match.end())
        if judge(text[start:at]):
            yield start, at


def _is_quoted(text: str, at: int, quotes: str = "\"'\\「『“") -> bool:
    return text.startswith(tuple(quotes), at)


def _ends_clause(text: str, at: int) -> bool:
    return bool(_CLAUSE_ENDS.match(text, value_at(text, at)[1]))


def _is_pin(value: str) -> bool:
    return value.isdigit() and 4 <= len(value) <= 8


def _is_mixed_password(value: str) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return is_mixed and len(value) >= 6 and " " not in value and could_be_password(value)


def _is_token_argument(value: str) -> bool:
    return could_be_token(value) and (len(value) >= 16 or any(map(str.isdigit, value)))


def _is_long_token(value: str) -> bool:
    return len(value) >= 12 and looks_like_token(value)


def _is_random(value: str) -> bool:
    """Mixed case and digits, which a hash, a UUID or a column name does not have."""
    return len(value) >= 20 and value.isalnum() and not (value.islower() or value.isupper()) and looks_like_token(value)
