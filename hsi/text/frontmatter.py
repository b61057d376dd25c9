"""Edits to a skill's frontmatter that keep every other byte. Each returns the text unchanged when in doubt."""

import datetime
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hsi.domain.finding import DependencyKind, Finding
from hsi.domain.knowledge import body_offset, yaml_string

# The keys under which an item that is a mapping gives its name, the most exact first.
NAME_KEYS = ("job_id", "id", "path", "file", "model", "name")

_NAMED = f"(?:{'|'.join(NAME_KEYS)})"
_COMMENT = r"(?:[ \t]+#[^\r\n]*)?[ \t]*"
_ANCHOR = re.compile(r"(?:^|[:\-\[,])[ \t]*[&*][\w-]+(?:\s|$|[,\]])", re.MULTILINE)
_FLOW_ITEM = r"""(?:\{[^{}\[\]\n]*\}|"[^"\n]*"|'[^'\n]*'|[^\s,\[\]{}"'#](?:[^,\[\]{}\n#]*[^\s,\[\]{}#])?)"""
_FLOW_LIST = re.compile(rf"[ \t]*\[\s*(?:{_FLOW_ITEM}\s*(?:,\s*|(?=\])))*\]{_COMMENT}\r?\n")


class _Span(NamedTuple):
    start: int
    end: int


def with_description(text: str, description: str) -> str:
    value = _value(text, "description")
    if not value or not description.strip() or _ANCHOR.match(text[value.start : value.end]):
        return text
    old = text[value.start : value.end]
    comment = re.fullmatch(rf"""[ \t]*(?:"[^"\n]*"|'(?:[^'\n]|'')*'|[^"'#\s][^#\n]*?)({_COMMENT})\r?\n""", old)
    return _put(text, value, f" {yaml_string(description)}{comment[1] if comment else ''}{_line_end(old)}")


def without_dependency(text: str, kind: DependencyKind, reference: str) -> str:
    value, items = _items(text, kind)
    hits = [index for index, item in enumerate(items) if _name_in(text, item, reference)]
    if not value or not hits:
        return text
    index, item = hits[0], items[hits[0]]
    if not _FLOW_LIST.fullmatch(text, *value):
        shorter = _put(text, item, "")
        if len(items) == 1:  # a key with nothing under it would be null, not a list
            shorter = _put(shorter, _Span(value.start, value.start), " []")
    elif index + 1 < len(items):
        shorter = _put(text, _Span(item.start, items[index + 1].start), "")
    elif index:
        shorter = _put(text, _Span(items[index - 1].end, item.end), "")
    else:
        shorter = _put(text, _Span(item.start, text.index("]", item.end)), "")
    return without_dependency(shorter, kind, reference)


def with_dependency_replaced(text: str, kind: DependencyKind, old: str, new: str) -> str:
    if not new.strip():
        return text
    plain = re.fullmatch(r"[A-Za-z][\w./@+-]*", new) and new.lower() not in ("true", "false", "null", "yes", "no")
    for item in reversed(_items(text, kind)[1]):
        if name := _name_in(text, item, old):
            quote = text[name.start] if text[name.start] in "'\"" else ""
            text = _put(text, name, f"{quote}{new}{quote}" if plain else yaml_string(new))
    return text


def with_last_verified(text: str, date: datetime.date | str) -> str:
    lifecycle = _value(text, "lifecycle")
    first = _first_child(text, lifecycle) if lifecycle else None
    if not lifecycle or not first or not re.match(r"\w+:", text[first.end :]) or _ANCHOR.search(text, *lifecycle):
        return text
    if value := _value(text, "lifecycle", "last_verified"):
        old = re.compile(rf"""[ \t]*(["']?)[^\s#"']*\1(?={_COMMENT}\r?\n\Z)""").match(text, *value)
        if not old:
            return text
        return _put(text, _Span(*old.span()), f" {old[1]}{date}{old[1]}{' ' * text.startswith('#', old.end())}")
    line = f"{text[first.start : first.end]}last_verified: {date}{_line_end(text[: lifecycle.end])}"
    return _put(text, _Span(lifecycle.end, lifecycle.end), line)


def declaration(body: str, created_date: datetime.date | str, files: Iterable[str] = ()) -> str:
    """Frontmatter for a skill that we create. Of its files only `files` are declared: no other is known to exist."""
    used = [file for file in files if file in body]
    models = re.findall(r"--model[ =]['\"]?([A-Za-z][\w./:-]*\d[\w.-]*)(?<![.-])(?=[\s`'\"]|$)", body)
    lists = {
        "scripts": [file for file in used if file.startswith("scripts/")],
        "references": [file for file in used if not file.startswith("scripts/")],
        "models": [model for model in models if not re.search(r"\.[A-Za-z]+$", model)],  # not a file of weights
        "cron_jobs": re.findall(r"\bhermes cron (?:run|edit) ([0-9a-f]{12})\b", body),
    }
    lines = []
    for kind, names in lists.items():
        key = "job_id: " * (kind == "cron_jobs")
        lines += [f"  {kind}:"] * bool(names) + [f"    - {key}{yaml_string(name)}" for name in dict.fromkeys(names)]
    lifecycle = ["lifecycle:", f"  created: {created_date}", f"  last_verified: {created_date}", "  status: active"]
    return "".join(f"{line}\n" for line in ["dependencies:"] * bool(lines) + lines + lifecycle)


def repaired(text: str, finding: Finding) -> str | None:
    """The text with a certain finding put right, where that takes no words."""
    kind, reference, after = finding.declared, finding.reference, text
    if not finding.certain or not kind:
        return None
    if finding.kind == "retired_model":
        after = with_dependency_replaced(text, kind, reference, finding.replacement)
    elif finding.kind in ("missing_cron_job", "finished_cron_job"):
        after = without_dependency(text, kind, reference)
    elif finding.kind == "broken_reference" and reference.rpartition("/")[2] not in text[body_offset(text) :]:
        after = without_dependency(text, kind, reference)  # while a step needs the file, this would only hide it
    return None if after == text else after


def line_of(text: str, *keys: str, holding: str = "") -> int:
    """The line of a key, or of `holding` within its value; 1 when it cannot be found."""
    value = _value(text, *keys)
    if not value:
        return line_of(text, *keys[:-1], holding=holding) if keys[:-1] else 1
    found = re.compile(rf"(?<![\w./-]){re.escape(holding)}(?![\w./-])").search(text, *value) if holding else None
    return text.count("\n", 0, found.start() if found else value.start) + 1


def _value(text: str, *keys: str) -> _Span | None:
    """From the colon after the last of these nested keys to the end of its value's last line."""
    end = body_offset(text)
    if not end:
        return None
    span = _Span(text.index("\n"), text.rindex("---", 0, end))
    for key in keys:
        if not (first := _first_child(text, span)):
            return None
        indent = text[first.start : first.end]
        found = list(re.compile(rf"""^{indent}(["']?){key}\1 *:(?=\s)""", re.MULTILINE).finditer(text, *span))
        if len(found) != 1:
            return None
        start = found[0].end()
        span = _Span(start, _block_end(text, _Span(start, span.end), rf"{indent}(?:[ \t]|-\s|\])"))
    return span


def _first_child(text: str, value: _Span) -> _Span | None:
    """The indentation of the first line of a value that is written as a block."""
    found = re.compile(r"(?:[ \t]*(?:#[^\n]*)?\r?\n)+( *)[^\s#]").match(text, *value)
    return _Span(*found.span(1)) if found else None


def _block_end(text: str, within: _Span, inside: str) -> int:
    """Past the first line and those that start as `inside`, but not past blank lines or comments that trail them."""
    lines = _lines(text, within)
    end = next(lines).end
    for line in lines:
        content = text[line.start : line.end]
        if content.strip() and re.match(inside, content):
            end = line.end
        elif content.strip() and not content.lstrip().startswith("#"):
            break
    return end


def _lines(text: str, span: _Span) -> Iterator[_Span]:
    return (_Span(*line.span()) for line in re.compile(r"[^\n]*\n").finditer(text, *span))


def _items(text: str, kind: DependencyKind) -> tuple[_Span | None, list[_Span]]:
    value = _value(text, "dependencies", kind)
    if not value or _ANCHOR.search(text[value.start : value.end]):
        return None, []
    if _FLOW_LIST.fullmatch(text, *value):
        inside = text.index("[", value.start) + 1, value.end
        close = re.compile(rf"\]{_COMMENT}\r?\n\Z").search(text, *inside)
        found = re.compile(_FLOW_ITEM).finditer(text, inside[0], close.start() if close else 0)
        return value, [_Span(*item.span()) for item in found]
    if not (first := _first_child(text, value)) or text[first.end] != "-":
        return None, []
    indent = text[first.start : first.end]
    starts = [dash.start() for dash in re.compile(rf"^{indent}-\s", re.MULTILINE).finditer(text, *value)]
    return value, [_Span(start, _block_end(text, _Span(start, value.end), f"{indent} ")) for start in starts]


def _name_in(text: str, item: _Span, name: str) -> _Span | None:
    """Where the item gives exactly this name, quotes included."""
    before = rf"(?:\A *(?:-\s+)?|(?:^|[{{,]) *(?:- +)?{_NAMED}: +)"
    pattern = rf"""{before}((["']?){re.escape(name)}\2)(?={_COMMENT}\r?$| *[,}}])"""
    found = re.search(pattern, text[item.start : item.end], re.MULTILINE) if name else None
    return _Span(item.start + found.start(1), item.start + found.end(1)) if found else None


def _put(text: str, span: _Span, new: str) -> str:
    return text[: span.start] + new + text[span.end :]


def _line_end(text: str) -> str:
    return "\r\n" if text.endswith("\r\n") else "\n"
