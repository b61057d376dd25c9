"""Comparing texts in any language, without a dictionary."""

import re
import unicodedata

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_STEM = 5  # cutting a word short stems it well enough in most alphabetic languages
_FUNCTION_WORDS = frozenset(
    """a an the and or but of to in on at by for from with as is are was were be been it its this that these those
    i me my we our you your he she they them their do does did has have had will would can could should so if then
    than there here what which who how please user users s t""".split()  # noqa: SIM905
)

# ASCII only, so that a Korean particle or a Chinese word glued to a path is not taken for part of it.
_VALUE = re.compile(
    r"""[a-z][a-z0-9+]{1,15}://[\w\-.~:/?#@!$&*+=%]+  # URL
    | (?<![\w<])(?:~|\.{1,2}|[a-z]:)?[/\\][\w\-.@+/\\]+  # path
    | (?<![\w-])--?[a-z][\w-]*  # flag
    | \d+(?:[.:]\d+)*(?![\d./_])  # number
    | \w[\w-]*(?:[./_@]\w[\w-]*)+/?  # host, file name, relative path, identifier
    | (?<![\w-])[a-z][a-z-]*\d[\w-]*  # name with a digit
    | \d+""",
    re.ASCII | re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^[ \t#>*]*\(?\d{1,2}[.)、](?!\d)", re.MULTILINE)
_STEP_NUMBER = re.compile(r"(?<![^\s:;。])\(?(\d{1,2})[.)、](?!\d)")
_PLACEHOLDER = re.compile(r"<[^<>\n]{1,40}>|\{\{?[^{}\n\"':]{1,40}\}\}?")
_ABBREVIATION = re.compile(r"(?:[a-z]\.)+[a-z]|and/or")
_BROKEN = re.compile(
    r"\b(?:is|are|seems|be) (?:\w+ )?(?:broken|unusable)|(?:does ?n[o'’]t|do ?n[o'’]t|never|not) work(?:s|ing)?\b"
    r"|always fails|no funciona|ne (?:marche|fonctionne) pas|funktioniert nicht|не работает"
    r"|壊れて|動かない|使えない|坏了|不能用|无法使用|고장|작동하지 않|동작하지 않"
)
_NEGATION = re.compile(
    r"\b(?:not?|never|stop|without|dislikes?|hates?|avoids?|dont|nunca|não|sin|pas|jamais|nicht|nie|kein\w*|не)\b"
    r"|n['’]t\b|不|别|没|禁|ない|ません|やめ|않|말|지 마|빼|금지"
)
_CLAUSE_END = re.compile(r"[;；。，、!！?？\n]|[.,](?:\s|$)| and | but ")


def normal(text: str) -> str:
    """Full-width forms and letter case folded."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


def terms(text: str) -> set[str]:
    """Word stems, and character pairs for scripts that are written without spaces."""
    text = normal(text)
    found = {
        word.removesuffix("s")[:_STEM] if word.isalpha() else word
        for word in _WORD.findall(text)
        if word not in _FUNCTION_WORDS
    }
    if not text.isascii():
        for run in _UNSPACED_RUN.findall(text):
            pairs = (run[i : i + 2] for i in range(max(1, len(run) - 1)))
            found.update(pair for pair in pairs if not _HIRAGANA.fullmatch(pair))  # those are grammar
    return found


# Words that carry no fact: all that a rewrite may drop without being told to.
FILLER = terms(
    "called named located found lives keeps kept stored runs running uses using used takes really very quite just "
    "also currently note noted noting worth important remember fact actually basically being"
)


def words(text: str) -> list[str]:
    """The words that carry meaning, whole and in order. In unspaced scripts each character is one."""
    found = re.findall(f"[{_UNSPACED}]|{_WORD.pattern}", normal(text))
    return [word.removesuffix("s") for word in found if not word.isascii() or terms(word) - FILLER]


def negates(text: str) -> bool:
    return _NEGATION.search(normal(text)) is not None


def values(text: str) -> set[str]:
    """What must never be invented or lost: URLs, paths, flags, file and host names, numbers."""
    text = _PLACEHOLDER.sub(" ", _without_step_numbers(normal(text)))
    found = {value.rstrip(".:/\\?!") for value in _VALUE.findall(text)}
    return {value for value in found if value.strip(".~-") and not _ABBREVIATION.fullmatch(value)}


def _without_step_numbers(text: str) -> str:
    """Within a line, "2." numbers a step only in a count from 1. In "Debian 12." it is a value."""
    found = {int(number) for number in _STEP_NUMBER.findall(text)}
    steps = next(count for count in range(100) if count + 1 not in found)
    if steps > 1:
        text = _STEP_NUMBER.sub(lambda step: " " if 0 < int(step[1]) <= steps else step[0], text)
    return _LIST_NUMBER.sub(" ", text)


def sort_of(value: str) -> str:
    """A value can only be superseded by one of its own sort."""
    return "number" if value[0].isdigit() else "flag" if value[0] == "-" else "name"


def names_a_place(text: str) -> bool:
    """A path, a URL or a host; not `km/h` or `Node.js`."""
    return any(
        re.search(r"^(?:~|[a-z]:)?[/\\]|://|\w\.[\w-]+\.[a-z]|^\d+(?:\.\d+){3}", value) for value in values(text)
    )


def occurs(value: str, text: str) -> bool:
    """Whether `text` holds the value whole: 22 is not in 2290, nor --force in --force-all."""
    before = r"(?<!\d)" if value[0].isdigit() else r"(?<![a-z0-9])"
    after = r"(?!\d)" if value[-1].isdigit() else r"(?![a-z0-9_]|-[a-z])"
    return re.search(before + re.escape(value) + after, normal(text)) is not None


def coverage(part: str, whole: str) -> float:
    """The share of `part`'s terms that `whole` has too."""
    wanted = terms(part)
    return len(wanted & terms(whole)) / len(wanted) if wanted else 1.0


def folded_into(text: str, new: str, old: str) -> bool:
    """Whether `new`, a rewrite of `old`, leaves nothing of `text` out but the old values and the talk of change."""
    kept = all(occurs(value, f"{new} {old}") for value in values(text))
    return kept and len(terms(text) - terms(new) - terms(old)) <= 1


def likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(text) if terms(clause)]


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？\n])", text) if sentence.strip()]


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def without_questions(text: str) -> str:
    return " ".join(sentence.strip() for sentence in sentences(text) if not is_question(sentence))


def script(text: str) -> str:
    """The writing system of the prose. Any other outranks Latin, which every language borrows for commands."""
    names = [unicodedata.name(letter, "?").split()[0].split("-")[0] for letter in normal(text) if letter.isalpha()]
    others = ["JAPANESE" if name in ("HIRAGANA", "KATAKANA") else name for name in names if name != "LATIN"]
    if len(others) * 8 <= len(names):
        return "Latin"
    main = "JAPANESE" if "JAPANESE" in others else max(sorted(set(others)), key=others.count)
    return {"CJK": "Chinese", "HANGUL": "Korean"}.get(main, main.title())


def calls_broken(text: str) -> bool:
    return _BROKEN.search(normal(text)) is not None


def shorten(text: str, limit: int) -> str:
    """For text that is already redacted: cutting first could leave part of a secret unrecognised."""
    return text if len(text) <= limit else text[: limit - 1] + "…"
