"""Secrets known by how they look. The odder a value, the less the words near it have to say."""

import re
from collections.abc import Iterator

from hsi.observe.cues import NEAR_KEY, NEAR_KEY_FOR_IDS, NEAR_LOGIN, NEAR_NAME, NEAR_PASSWORD, STATES
from hsi.observe.shapes import Span
from hsi.observe.values import Look, is_gibberish, is_placeholder, look_of

_BEFORE, _AFTER = 100, 50  # how far a cue reaches

_LETTER = r"[!#-&(-\[\]-_a-{}~]"  # printable ASCII but for quotes, the backslash and the bar
_WORD = re.compile(rf"{_LETTER}(?<!\\[nrt]){_LETTER}{{5,}}+")
_UNLIKE_PROSE = re.compile(r"[0-9!@#$%^&*A-Z](?<![^A-Za-z][A-Z])")  # a digit, a symbol or an inner capital
_ODD_TO_SPACE = re.compile(_UNLIKE_PROSE.pattern + "[^ ]*")
_FILE = re.compile(r"[\w./-]+\.[a-z]{1,5}[:\d]*")  # most such words of a log
_PIECE = re.compile(r"[^=:,;()\[\]{}<>]{6,}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{30,200}")
_URL_PARAMETER = re.compile(r"[?&]([\w-]{1,40})=([\w-]{16,200})(?![\w./%-])")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_URL = re.compile(r"://|^www\.")
_GLUED_FLAG = re.compile(r"-[pPw](?=[A-Z0-9]|[a-z]+[A-Z0-9])")
_CLAUSE_ENDS = re.compile(r"[\"'`*)]{0,3}(?:[.,;!?)]?[ \t]{0,4}(?:$|[\r\n|]|\\n|[^\x00-\x7f])|[.,;!?] | [-(])")
_PLACE = re.compile(r"\b(?:in|on|at|of|for|from|by|via|see|the|an?|my|our|called|named|user(?:name)?|uses?)[ :=\"'`]+$")
_IS_THE = re.compile(r"[\"'`*]{0,2} (?:is|as|ist|als|est|comme|es|como) ")
_SENTENCE = re.compile(r"[.!?] |[。\n]|\\n")


def guessed_secrets(text: str, lower: str, announced: bool = False) -> Iterator[Span]:
    """With `announced`, only values that both look the part and follow a word for a secret in their sentence."""
    for word in _odd_words(text):
        for start, end in _values(text, *word.span()):
            look = look_of(text[start:end])
            if look and _is_secret(look, lower, start, end) and (not announced or _is_announced(look, lower, start)):
                yield start, end


def _odd_words(text: str) -> Iterator[re.Match[str]]:
    """Looked for only between the spaces around an odd character, since most words are plain."""
    for odd in _ODD_TO_SPACE.finditer(text):
        for word in _WORD.finditer(text, text.rfind(" ", 0, odd.start()) + 1, odd.end()):
            if _UNLIKE_PROSE.search(word[0], 1) and not _FILE.fullmatch(word[0]):
                yield word


def _values(text: str, start: int, end: int) -> Iterator[Span]:
    """The parts of one word that might be a value."""
    word = text[start:end]
    if _URL.search(word):  # a path is full of ids
        yield from (m.span(2) for m in _URL_PARAMETER.finditer(text, start, end) if NEAR_KEY.search(m[1].lower()))
        return
    if len(word) <= 40 and is_gibberish(word) and NEAR_PASSWORD.search(text[max(0, start - 40) : start].lower()):
        yield start, start + len(word.rstrip(".,"))  # a generated password may hold any punctuation
        return
    for piece in _PIECE.finditer(text, start, end):
        left, right = piece.start(), piece.start() + len(piece[0].rstrip(".?"))
        if piece[0].startswith("**"):
            left, right = left + 2, left + len(text[left:right].rstrip("*"))
        if glued := _GLUED_FLAG.match(text, left, right):
            left = glued.end()
        if "/" not in piece[0] or (_BASE64.fullmatch(text, left, right) and not is_placeholder(piece[0])):
            yield left, right


def _is_announced(look: Look, lower: str, start: int) -> bool:
    sentence = _SENTENCE.split(lower[max(0, start - _BEFORE) : start])[-1]
    if look >= Look.KEY:
        return bool(NEAR_PASSWORD.search(sentence) or NEAR_KEY.search(sentence))
    # Products are named as people choose passwords, so the sentence must state this one.
    return look == Look.CHOSEN and bool(NEAR_PASSWORD.search(sentence) and STATES.search(sentence))


def _is_secret(look: Look, lower: str, start: int, end: int) -> bool:
    before, after = lower[max(0, start - _BEFORE) : start], lower[end : end + _AFTER]
    if look == Look.ODD:
        return True
    sentence = _SENTENCE.split(before)[-1]
    near = sentence if sentence.strip() else before.rstrip().rpartition("\n")[2]  # a value may have a line to itself
    if look in (Look.KEY, Look.RANDOM):
        if NEAR_NAME.search(" ".join(near[-60:].split()[-2:])):
            return False
        if look == Look.RANDOM or NEAR_PASSWORD.search(near):
            return True
        cue = NEAR_KEY_FOR_IDS if _UUID.fullmatch(lower, start, end) else NEAR_KEY
        is_said = cue.search(near[-60:]) and not NEAR_NAME.search(near[-60:])
        return bool(is_said or (_IS_THE.match(after) and NEAR_KEY.search(_SENTENCE.split(after)[0])))
    if _IS_THE.match(after) and NEAR_PASSWORD.search(_SENTENCE.split(after)[0][:30]):
        return True
    if _PLACE.search(before[-20:]) or after.startswith(("(", "=", "[")):
        return False
    if look == Look.CHOSEN:
        return bool(
            NEAR_PASSWORD.search(before)
            or NEAR_PASSWORD.search(_SENTENCE.split(after)[0])
            or NEAR_LOGIN.search(sentence[-60:])
        )
    # Many a host and product looks as plain, so the cue must be in this sentence, and the value must end a clause.
    return bool(_CLAUSE_ENDS.match(after) and NEAR_PASSWORD.search(near[-70:]))
