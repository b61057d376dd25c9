"""Takes out the skills and documents that the gateway puts before the user's words, with no mark where they end."""

import re
from pathlib import Path, PureWindowsPath

_CONTENT = "[Content of "
_AUTO_LOADED = re.compile(r'\[IMPORTANT: The "([^"\n]+)" skill is auto-loaded\.')
_SKILL_END = re.compile(
    r"\n\[Skill directory: .*\]\nResolve any relative paths .*"
    r"(?:\n\n\[Skill config .*(?:\n.+)*?\n\])?"
    r"(?:\n\n\[Skill setup note: (?s:.*?)\]$)?"
    r"(?:\n\n\[This skill has supporting files:\](?:\n- .*)+\n\nLoad any of these .*)?\n*",
    re.MULTILINE,
)
_SAVED = re.compile(r"^\[The user sent a text document: .* saved at: (.+)\]$", re.MULTILINE)
_HEADING = re.compile(r"\[Content of .*\]:\n")
DOUBTFUL = "(Sent along with that document, unless it reads as the document's own last lines:) "
_FOLDERS = ("cache/documents", "document_cache")


def without_skills(text: str) -> tuple[list[str], str]:
    """The names of the auto-loaded skills, and the text without them."""
    names = []
    start = _AUTO_LOADED.search(text.partition(_CONTENT)[0]) if text.startswith("[") else None
    while start and (end := _SKILL_END.search(text, start.end())):
        names.append(start[1])
        text = text[: start.start()] + text[end.end() :]
        start = _AUTO_LOADED.match(text, start.start())
    if start and not names and "\n\n" in text[start.end() :].strip():  # no footer, so the words are the last paragraph
        return [start[1]], text[: start.start()] + text.rstrip().rpartition("\n\n")[2]
    return names, text


def without_documents(text: str, home: Path | None) -> tuple[list[str], str]:
    """The attached documents, and the text without them. Only its saved copy shows for certain where one ends.

    Hermes keeps that for a day. After that the last paragraph is marked as doubtful, for the model to judge as it
    does pasted text.
    """
    notes, found, rest = text.partition(_CONTENT)
    if not found:
        return [], text
    saved = [content for path in _SAVED.findall(notes) if home and (content := _saved(home, path, 4 * len(rest)))]
    documents, rest = list[str](), found + rest
    while heading := _HEADING.match(rest):
        ends = [heading.end() + len(each) for each in saved if f"{rest}\n\n".startswith(f"{each}\n\n", heading.end())]
        if not ends:
            document, _, last = rest.rpartition("\n\n")
            if _SAVED.search(notes) and document[heading.end() :] and last.strip() and _CONTENT not in last:
                return [*documents, document], f"{notes}{DOUBTFUL}{last}"
            break
        documents.append(rest[: max(ends)])
        rest = rest[max(ends) :].lstrip("\n")
    return documents, notes + rest


def _saved(home: Path, path: str, max_bytes: int) -> str:
    """Found by its name, since the path may be the one inside a container."""
    for folder in _FOLDERS:
        file = home / folder / PureWindowsPath(path).name  # which splits at either kind of slash
        try:
            if file.is_file() and file.stat().st_size <= max_bytes:
                return file.read_bytes().decode(errors="replace")
        except OSError:
            continue
    return ""
