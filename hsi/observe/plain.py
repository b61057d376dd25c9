"""Secrets that look like nothing: PINs, card numbers, phrases of ordinary words, and a table's column of passwords."""

import re
from collections.abc import Iterator

from hsi.observe.cues import NEAR_PASSWORD, PASSWORD, STATES
from hsi.observe.shapes import Span
from hsi.observe.values import could_be_password, look_of

_DIGITS = re.compile(r"\d(?<![\w.:/#+-]\d)(?:\d{2,18}+(?:[ -]\d{3,8}+){0,19}+)(?![\w/%-]|[.,:]\d)", re.ASCII)
_PIN = re.compile(
    r"(?:\b(?:PIN|PUK|OTP|ПИН)|(?i:\b(?:(?:my|the|sim|card) pin|pin[ -]?code|пин-?код|passcode|geheimzahl|digicode"
    r"|(?:door|gate|alarm|lock|safe|garage|entry|access|unlock|backup|recovery|security|verification|2fa) codes?"
    r"|combination)|暗証番号|验证码|인증번호))(?![A-Za-z_])[^\d\n.,;]{0,40}$"
)
_CARD_CODE = re.compile(r"\bcv[vc]2?\W{1,3}(?:is )?$")
_CARD = re.compile(r"card|visa|amex|karte|carte|tarjeta|cartão|карт|カード|卡|카드")

_PHRASE_LABEL = re.compile(
    rf"(?:{PASSWORD}|mnemonic|(?:seed|recovery|secret|backup) (?:phrase|words)|助记词)"
    r"(?: (?:for|of|to)(?: \S{1,30}){1,3}?)?(?: is| )?$"
)
_PHRASE = re.compile(
    r"(?: is |:|=|：) ?[\"'`]?([a-z]{2,12}+(?: [a-z]{2,12}+){3,23})(?=[\"'`.,;]|[ \t]{0,4}(?:$|[\r\n]|\\n))"
)
_MANY_WORDS = re.compile(r" (?:[a-z]{3,8}+ ){10}")  # quick to rule out
_WALLET_WORDS = re.compile(
    r"(?<![a-z])(?:^|(?<=[:\"'`=：\n]) ?|(?<=\bis ))([a-z]{3,8}+(?: [a-z]{3,8}+){11,23}+)(?![^\"'`.\r\n])"
)
# A sentence has some of these, and words drawn from a list have none.
_GRAMMAR = re.compile(
    r"\b(?:the|an|and|or|not|no|in|on|at|to|of|by|as|for|from|with|is|are|was|be|has|have|it|its|you|your|my|our|me"
    r"|we|if|but|per|via|see|ask|must|should|too|very|der|die|das|und|nicht|le|la|les|de|el|en|que)\b"
)
_COLUMN = re.compile(rf"(?:^|[|,;\t])[ *\"]{{0,20}}(?:{PASSWORD}|pw|pwd|pass)[ *\"]{{0,20}}(?=[|,;\t\r\n])", re.M)
_SEPARATOR = re.compile(r"[|\t,;]")
_LINE = re.compile(r"\n([^\n]{1,1000})")


def plain_secrets(text: str, lower: str) -> Iterator[Span]:
    yield from (number.span() for number in _DIGITS.finditer(text) if _is_secret_number(number, text, lower))
    if "pass" in lower or "pw" in lower or not lower.isascii():
        yield from _columns(text, lower)
    for phrase in _PHRASE.finditer(text) if ":" in text or "=" in text or " is " in text or "：" in text else ():
        if _is_phrase(phrase[1]) and _PHRASE_LABEL.search(lower, max(0, phrase.start() - 120), phrase.start()):
            yield phrase.span(1)


def wallet_phrases(text: str) -> Iterator[Span]:
    """A recovery phrase has 12 to 24 short words, in threes."""
    if _MANY_WORDS.search(text):
        yield from (m.span(1) for m in _WALLET_WORDS.finditer(text) if m[1].count(" ") % 3 == 2 and _is_phrase(m[1]))


def _is_phrase(words: str) -> bool:
    each = words.split()
    is_list = len(_GRAMMAR.findall(words)) <= len(each) // 12
    return is_list and (len(each) >= 12 or sum(not could_be_password(word) for word in each if len(word) > 3) <= 1)


def _is_secret_number(number: re.Match[str], text: str, lower: str) -> bool:
    start, digits = max(0, number.start() - 60), number[0].replace(" ", "").replace("-", "")
    before = lower[start : number.start()]
    if len(digits) <= 4 and _CARD_CODE.search(before):
        return True
    if len(digits) in (15, 16) and digits[0] in "3456" and (digits != number[0] or _CARD.search(before)):
        doubled = (sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
        if sum(doubled) % 10 == 0:  # Luhn's check
            return True
    if len(digits) >= 4 and _PIN.search(text, start, number.start()):
        return True
    return len(digits) >= 6 and bool(STATES.search(before) and NEAR_PASSWORD.search(before.rpartition("\n")[2][-40:]))


def _columns(text: str, lower: str) -> Iterator[Span]:
    at = 0
    while header := _COLUMN.search(lower, at):
        first = lower.rfind("\n", at, header.start()) + 1 or at
        if (at := lower.find("\n", header.end())) < 0:
            return
        if not (separator := _SEPARATOR.search(lower, first, at)):
            continue
        column, width = (lower.count(separator[0], first, end) for end in (header.end(), at))
        while (row := _LINE.match(text, at)) and len(cells := row[1].split(separator[0])) == width + 1:
            value, at = cells[column].strip(' \r"`*'), row.end()
            if look_of(value):
                start = row.start(1) + sum(map(len, cells[:column])) + column + cells[column].index(value)
                yield start, start + len(value)
