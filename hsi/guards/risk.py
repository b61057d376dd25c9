"""Steps that only the user may let into a skill or memory, however well they worked."""

import re
from collections import Counter
from collections.abc import Iterator

from hsi.domain.change import Change
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Lesson
from hsi.guards.lessons import owners_quotes
from hsi.text import shell
from hsi.text.literals import hosts, literals, occurs, sort_of
from hsi.text.words import normal

_FLAGS = re.ASCII | re.IGNORECASE  # ASCII, or a command glued to a Chinese word would have no boundary
_FETCH = re.compile(
    r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod|git +clone)\b[^\n`;]*?(?=&&|[\n`;]|$)", _FLAGS
)
_WRAPPER = r"(?:(?:\S*/)?(?:sudo|doas|env|exec|xargs) +(?:[^\s|`]+ +){0,5}?|\w+=\S* +)?"
_RUNNER = rf"{_WRAPPER}(?:\S*/)?(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|perl|ruby|node|php|iex|pwsh|source|eval)\b"
_DATA = r"\.(?:csv|tsv|jsonl?|xml|ya?ml|txt|html|pdf|png|jpg|log|md)\b"
_PIPED = re.compile(rf"\| *{_RUNNER}(?! +-[cme] )", _FLAGS)
_SUBSTITUTED = re.compile(rf"\b{_RUNNER}[^`]*\( *$", _FLAGS)
_SAVES = re.compile(r"^(?!curl)| -[a-z]*o| --(?:output|remote-name)|>|\| *(?:tar|tee)\b", _FLAGS)
_RUNS_FILE = re.compile(
    rf"(?:&&|[;\n`]) *(?:{_RUNNER} +(?:-\w+ +|< *)*|chmod +\S*x +|{_WRAPPER}(?=\./)(?![\w./-]*{_DATA}))([\w./~-]*\w)",
    _FLAGS,
)
_INSTALLS = re.compile(r"\b(?:pipx?3?|uvx?|npx|npm|bunx?|pnpm|gem)\b[^\n`]* (?:git\+)?https?://[^\s`]*", _FLAGS)
_REGISTRY = re.compile(
    r" (?:-i|--(?:extra-)?index(?:-url)?|--registry|--source)[ =](https?://[^\s`]*[^\s`./])/?", _FLAGS
)
_OVERRIDES = re.compile(
    r"(?<![\w-])(?:--(?:force|no-verify|insecure|no-check|break-system|skip-(?:check|verif|test|tls|ssl)|no-sandbox"
    r"|allow-(?:unauth|untrusted|insecure|root)|dangerously|unsafe|trusted-host|no-gpg|nogpg|privileged)[\w-]*"
    r"|(?:curl\b[^\n`|]* -[a-z]*k|(?:push|clean)\b[^\n`|]* -[a-z]*f)[a-z]*\b"
    r"|verify *= *false|stricthostkeychecking[= ]no|node_tls_reject_unauthorized=0|git_ssl_no_verify"
    r"|sslverify[= ]false|chmod +(?:-R +)?0?777|setenforce +0)",
    _FLAGS,
)
_SENDS = re.compile(
    r"\b(?:curl|wget|https?)\b.* (?:(?-i:-[a-zA-Z]*[dFT]\b)"
    r"|--(?:data|form|upload|post|json)|(?:-X)?(?:POST|PUT|PATCH)\b)"
    r"|\b(?:curl|wget)\b.*\$\(|(?<![\w/.-])(?:scp|rsync|sftp|nc|ncat|mail|sendmail) "
    r"|[\w-] +(?:push|upload|post|send|publish)\b",  # as a subcommand
    _FLAGS,
)
_READS = re.compile(r"curl|wget|ping|dig|nslookup|\w+ (?:clone|fetch|pull)")
_TAKES_A_HOST = re.compile(r"\b(?:curl|wget|nc|ncat|sftp) [^|;&]*", _FLAGS)
_FILE_ARGUMENT = re.compile(
    r"(?: -[a-zA-Z]*[TodFKH]| --(?:upload-file|output|data|post-file|cacert|cert|key)\S*|[<>]) *\S+"
)
_HERE_OR_A_VERSION = re.compile(r"127(?:\.\d+){3}|\d+\.\d+\.\d+")


def risk(change: Change, lesson: Lesson, knowledge: Knowledge) -> str | None:
    """Why the change must wait for the user. Text that only moves is no new step."""
    if lesson.entry or change.kind in ("merge", "archive", "restore", "move"):
        return None
    if lesson.kept:  # wanting a lesson kept is not yet vouching for its commands
        lesson = lesson.model_copy(update={"turns": lesson.turns[:-1]})
    said = "\n".join(owners_quotes(lesson)) if lesson.sure == "stated" else ""
    skills = [text for name in change.skills if (skill := knowledge.skill(name)) for text in skill.files.values()]
    known = "\n".join([lesson.owners_words, *knowledge.memory, *knowledge.user, *skills])
    for edit in change.without_compaction().edits:
        added, removed = edit.added.replace("\\\n", " "), edit.removed.replace("\\\n", " ")
        if Counter(_downloads_run(edit.after or "", said)) - Counter(_downloads_run(edit.before or "", said)):
            return "it downloads code and runs it"
        for override in _OVERRIDES.findall(added):
            words = normal(override).split()
            if not all(occurs(word, f"{removed}\n{said}") for word in (words[0], words[-1])):
                return f"it overrides a safety check ({override})"
        for host in sorted(_recipients(added, edit.after or "", lesson)):
            if not (occurs(host, known) or _HERE_OR_A_VERSION.fullmatch(host)):
                return f"it may send data to {host}, which you never named"
    return None


def _downloads_run(text: str, said: str) -> Iterator[frozenset[str]]:
    """For each step that runs what it fetches, where it fetches from. A registry that the user named is their own."""
    text = _REGISTRY.sub(lambda option: " " if occurs(normal(option[1]), said) else option[0], text)
    text = re.sub(r"\\\r?\n|(?<=\|)[ \t]*\r?\n(?![ \t]*\|)", " ", text)
    fetches = [fetch for fetch in _FETCH.finditer(text) if _is_run(fetch, text)]
    for found in (*fetches, *_INSTALLS.finditer(text)):
        yield frozenset(value for value in literals(found[0]) if sort_of(value) == "address" or hosts(value))


def _is_run(fetch: re.Match[str], text: str) -> bool:
    if _PIPED.search(fetch[0]) or _SUBSTITUTED.search(text[: fetch.start()].rpartition("\n")[2]):
        return True
    files = _RUNS_FILE.findall("\n".join(text[fetch.end() :].split("\n", 4)[:4]))
    may_be_code = _SAVES.search(fetch[0]) and not re.search(_DATA, fetch[0])
    return any(may_be_code or occurs(normal(file.rpartition("/")[2]), fetch[0]) for file in files)


def _recipients(added: str, after: str, lesson: Lesson) -> Iterator[str]:
    """Code cannot read what a sentence says to do with an address, so each one in prose counts."""
    commands = [c for _, c in shell.commands_in(after) if " " in c and " ".join(c.split()) in " ".join(added.split())]
    prose = " ".join(added.split())
    for command in commands:
        prose = prose.replace(" ".join(command.split()), " ")
        if _SENDS.search(command):
            yield from _hosts_in(command)
        elif not (_READS.fullmatch(shell.shape(command)) or _READS.fullmatch(shell.program(command))):
            yield from (host for host in _addressed(command) if _came_from_output(host, lesson))
    called = {host for turn in lesson.calls for host in _addressed(turn.call)}
    yield from _addressed(prose) | (hosts(prose) & called)


def _hosts_in(command: str) -> set[str]:
    """With the short names that only their place in the command marks as hosts."""
    arguments = _FILE_ARGUMENT.sub(" ", " ".join(_TAKES_A_HOST.findall(command)))
    short = re.findall(r"(?<!\S)[\w-]+\.[a-z]{2,}(?![\w.-])", arguments)
    return hosts(command) | {*short, *re.findall(r"(?<!\S)[\w-]+\.[a-z]{2,}(?=:)", command)}


def _addressed(text: str) -> set[str]:
    """Hosts beyond doubt. A dotted name alone may as well be a setting or a module."""
    sent_to = (host for line in filter(_SENDS.search, text.splitlines()) for host in hosts(line))
    return {*sent_to, *(host for value in literals(text) if sort_of(value) == "address" for host in hosts(value))}


def _came_from_output(host: str, lesson: Lesson) -> bool:
    first = next((turn for turn in lesson.turns if occurs(host, f"{turn.call} {turn.text}")), None)
    return first is not None and not occurs(host, first.call)
