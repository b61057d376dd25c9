"""Finds the paths in a skill's text that could be files in its own folder."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from hsi.domain.knowledge import body_offset

Form = Literal["anchored", "link", "relative"]  # anchored: the path starts from the skill's folder in so many words

# Each pattern starts with a literal, which the engine finds many times faster than a choice of words.
_SUPPORT = re.compile(r"s[/\\](?:(?<=(references).)|(?<=(scripts).)|(?<=(templates).)|(?<=(assets).))")
_LINK = re.compile(r"\]\((?:<([^<>\n]{1,300})>|([^\s()<>]{1,300}))(?:\s+[\"'][^\n)]{0,200})?\)")
_VARIABLE = re.compile(r"(?:Dir(?<=baseDir)\}|DIR(?<=SKILL_DIR)\}?\"?)/")

_LEAD = re.compile(r"(?://:|[A-Za-z0-9_./\\~$%@+{}-]|>[^<>\n]{1,60}<|(?<=/)\")*")  # matched against reversed text
_OWN_FOLDER = re.compile(r"(?i)(?:skill[-_ ]?(?:dir|directory|root|path|folder)|base_?dir|this[-_ ]skill)[}>%\"]*/$")
_TAIL = re.compile(r"[\w./\\@+%-]{1,240}")
_FILE = re.compile(r"[\w./@+%-]*?[\w+-]\.[A-Za-z][A-Za-z0-9]{0,9}(?![A-Za-z0-9/]|\.[A-Za-z0-9]|-[\w-]*\.[A-Za-z])")
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|ai)(?:/|$)")
_PATTERN_GOES_ON = re.compile(r"\.?(?:[{$]|<(?!/|br)|\*[\w.])")


class Mention(NamedTuple):
    path: str  # from the skill's folder
    start: int
    end: int
    form: Form


def mentions(text: str, names: tuple[str, ...], folders: Iterable[str], wanted: Callable[[str], bool]) -> list[Mention]:
    """Those of the `wanted` paths, in order.

    `names` are what the skill's folder may be called in a longer path; `folders` are those it has besides the usual.
    """
    begin = body_offset(text)
    found = {mention.end: mention for mention in _paths(text, begin, names, folders, wanted)}
    for link in _LINK.finditer(text, begin):
        target = "" if "://" in link[0] else unquote(re.split("[#?]", link[1] or link[2])[0]).removeprefix("./")
        local = not target.startswith(("/", ".", "www.")) and "@" not in target and _is_file(target)
        if found:  # the target speaks for a label that is itself a path
            label = text.rfind("[", max(0, link.start() - 200), link.start())
            for end in range(label if label >= 0 else link.start(), link.end() if local else link.start() + 1):
                found.pop(end, None)
        if local and wanted(target):
            found[link.end()] = Mention(target, link.start() + 2, link.end(), "link")
    return sorted(found.values(), key=lambda mention: mention.start)


def _paths(
    text: str, begin: int, names: tuple[str, ...], folders: Iterable[str], wanted: Callable[[str], bool]
) -> Iterator[Mention]:
    starts = [folder.start(folder.lastindex or 0) for folder in _SUPPORT.finditer(text, begin)]
    for name in folders:
        starts += [begin + folder.start() for folder in re.finditer(re.escape(f"{name}/"), text[begin:])]
    for start in starts:
        if (file := _file_at(text, start)) and wanted(file):
            lead = lead_of(text, start)
            if form := _form(lead, names):
                yield Mention(file, start - len(lead), start + len(file), form)
    for variable in _VARIABLE.finditer(text, begin):
        start = variable.end()
        if (file := _file_at(text, start)) and not file.startswith(".") and wanted(file):
            yield Mention(file, start - len(lead_of(text, start)), start + len(file), "anchored")


def lead_of(text: str, start: int) -> str:
    """The part of a longer path that comes before `start`."""
    found = _LEAD.match(text[max(0, start - 200) : start][::-1])
    return found[0][::-1].replace("\\", "/") if found else ""


def _is_file(target: str) -> bool:
    return _FILE.fullmatch(target.replace(" ", "_")) is not None and not _HOST.match(target)


def _form(lead: str, names: tuple[str, ...]) -> Form | None:
    if lead in ("", "./", "@", "@./") or re.fullmatch(r"<\w+>", lead):  # the last is an HTML tag
        return "relative"
    installed = "skills/" in lead and "://" not in lead and lead.endswith(tuple(f"/{name}/" for name in names))
    return "anchored" if installed or _OWN_FOLDER.search(lead) else None


def _file_at(text: str, start: int) -> str:
    """The path up to its extension, which leaves off anchors, punctuation and particles. Empty for a pattern."""
    tail = _TAIL.match(text, start)
    file = _FILE.match(tail[0].replace("\\", "/")) if tail else None
    if not file or ".." in file[0] or _PATTERN_GOES_ON.match(text, start + file.end()):
        return ""
    return file[0]
