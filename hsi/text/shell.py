"""Shell commands as skills state them and as the agent runs them. Nothing here executes anything."""

import difflib
import fnmatch
import json
import re
from collections.abc import Iterator
from functools import lru_cache

from hsi.domain.session import Event

_PLACEHOLDER = re.compile(
    r"<[^<>\n]{1,40}>|\$\{\w+\}|\{\{?[^{}\n\"':]{1,40}\}\}?|\$[A-Z_]{2,}|(?<!\S)(?:\.\.\.|…)(?!\S)"
)
_TOKEN = re.compile(r"""(?:<[^<>\n]{1,40}>|"[^"]*"|'[^']*'|\S)+""")
_CHAIN = re.compile(r"&&|;|\n")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_SETTING = r"(?:cd|source|export) [^&;\n]*(?:&&|;)\s*|\w+=\S* +|sudo +(?!-)|\$ +"
_PRELUDE = re.compile(rf"^\s*(?:{_SETTING})*")
_OUTPUT_FILTER = re.compile(r"(?:2>&1|\|\| *true|\| *(?:tail|head|cat|less)\b(?:(?!2>&1)[^|;&\n])*)\s*")
_COMPOUND = re.compile(r"""["']|<<|\b(?:do|then)\s|\$\(""")
_OPEN_ENDED = re.compile(r"\.\.\.|…|[<{\[](?:options?|flags?|args)", re.IGNORECASE)
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*|\S+\.(?:py|sh|js|ts|rb)")
_PROBE = re.compile(r"(?:^| )(?:--help|help|--version|version|--dry-run)(?: |$)|^\S+(?: [a-z-]+)? -[hV]$")
_RUNS_ITS_ARGUMENT = re.compile(r"(?<![\w.-])(?:ssh|(?:ba|z|da|k|fi)?sh|su|eval|watch|pwsh) ")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
_LOOKING = frozenset(
    """ls ll cat head tail less grep rg find which type whereis man pwd cd echo printf wc stat file tree
    env printenv date whoami sleep true test ping ps df du diff command""".split()  # noqa: SIM905
)


def command_of(event: Event) -> str:
    """A tool call on one line: the shell command, or the tool's name and arguments."""
    command = event.args.get("command")
    if isinstance(command, str):
        return command.strip()
    return f"{event.tool} {json.dumps(event.args, ensure_ascii=False, default=str)}"


@lru_cache(maxsize=512)  # every collector asks about the same few commands in turn
def core(command: str) -> str:
    """Without `cd x &&`, variable settings and `sudo`, which vary from run to run."""
    return _PRELUDE.sub("", unfiltered(command), count=1).strip()


def unfiltered(command: str) -> str:
    """On one line, and without what an agent appends to shorten the output."""
    command = command.replace("\\\n", " ").strip()
    end = len(command)
    for found in reversed(list(_OUTPUT_FILTER.finditer(command))):  # a pattern that ends in $ takes quadratic time
        if found.end() != end:
            break
        end = found.start()
    return command[:end].rstrip()


def chained(command: str) -> list[str]:
    """The commands of `a && b`, the first with the prelude. A loop or a quote may hold a separator, so stays whole."""
    rest = core(command)
    if not _CHAIN.search(rest) or _COMPOUND.search(rest):
        return [unfiltered(command)] if rest else []
    first, *others = (unfiltered(part) for part in _CHAIN.split(rest))
    return [part for part in (_prelude(command) + first, *others) if part]


def runs_alone(command: str) -> bool:
    """Whether the exit code is that of the one command: no pipe, chain, background start or substitution."""
    command = command.replace("\\\n", " ")
    prelude = _prelude(command)
    rest = re.sub(r"\d?>&\d", "", command[len(prelude) :])
    if not _RUNS_ITS_ARGUMENT.search(rest):
        rest = re.sub(r"""'[^']*'|"[^"$`]*\"""", "", rest)
    hidden = re.search(r"[|&;\n`]|[$<>]\(|^(?:!|(?:nohup|setsid|screen|tmux)\b)", rest.strip())
    return not (hidden or re.search(r"[|`(]", prelude))


def tokens(command: str) -> list[str]:
    return _TOKEN.findall(core(command))


def program(command: str) -> str:
    return shape(command).partition(" ")[0]


@lru_cache(maxsize=512)
def shape(command: str) -> str:
    """The program and its subcommand: what stays the same when only the arguments differ."""
    words = core(command).split(None, 2)
    if not words:
        return ""
    name = words[0].rpartition("/")[2]
    if len(words) > 1 and name not in _LOOKING and _SUBCOMMAND.fullmatch(words[1]):
        return f"{name} {words[1].rpartition('/')[2]}"
    return name


def is_probe(command: str) -> bool:
    """Asking a program about itself succeeds without doing the job."""
    return _PROBE.search(command) is not None


def only_looks(command: str) -> bool:
    looking = program(command) in _LOOKING and not re.search(r"(?<![2&])>(?!&)", without_placeholders(command))
    return is_probe(command) or (looking and all(program(part) in _LOOKING for part in command.split("|")[1:] if part))


@lru_cache(maxsize=512)
def _canonical(command: str) -> str:
    return " ".join(re.sub(r"""["']""", "", core(command)).replace("=", " ").split())


def fits(template: str, command: str) -> bool:
    """Whether the command is the template with its placeholders filled in. A placeholder matches any value."""
    pieces = _PLACEHOLDER.split(_canonical(template))
    if not pieces[0] or not _canonical(command).startswith(pieces[0]):
        return False
    options = {word for word in _canonical(command).split() if re.match(r"--?[a-zA-Z]", word)}
    if options - set(_canonical(template).split()) and not _OPEN_ENDED.search(template):
        return False
    pattern = "?*".join(re.sub(r"([*?[])", r"[\1]", piece) for piece in pieces)
    return fnmatch.fnmatchcase(_canonical(command), pattern)


def without_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub(" ", text)


def commands_in(text: str) -> Iterator[tuple[int, str]]:
    """Each code span and each line of a code block, with its line number from 1."""
    fenced, held, start = "", "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if not fenced and "`" not in line and "~" not in line:  # most lines, of every skill
            continue
        line = line.strip()
        if fence := _FENCE.match(line):
            closes = line.startswith(fenced) and line == fence[0]
            fenced, held = fence[0] if not fenced else "" if closes else fenced, ""
        elif not fenced:
            yield from ((number, span.strip()) for span in _CODE_SPAN.findall(line))
        elif line.endswith("\\"):
            held, start = held + line[:-1], start if held else number
        elif line and not line.startswith("#"):
            yield (start if held else number), held + line.partition("  #")[0].partition(" # ")[0].strip()
            held = ""


def states(text: str, command: str) -> bool:
    """Whether a skill's text gives this command."""
    return program(command) in text and any(fits(stated, command) for _, stated in commands_in(text))


def in_form_of(template: str, failed: str, worked: str) -> str:
    """The command that worked, with that run's own arguments turned back into the skill's."""
    stated, ran = tokens(template), tokens(failed)
    restored: dict[str, str] = {}
    for tag, i, j, k, end in difflib.SequenceMatcher(None, stated, ran, autojunk=False).get_opcodes():
        if tag == "replace" and j - i == end - k:
            restored |= {new: old for old, new in zip(stated[i:j], ran[k:end], strict=True) if not new.startswith("-")}
            restored |= {
                new.partition("=")[2]: old.partition("=")[2]
                for old, new in zip(stated[i:j], ran[k:end], strict=True)
                if "=" in old and "=" in new
            }
    if not tokens(worked) or not stated:
        return worked

    def restore(token: str) -> str:
        flag, equals, value = token.partition("=")
        return restored.get(token) or (f"{flag}={restored[value]}" if equals and value in restored else token)

    return _fixed_prelude(template, failed, worked) + " ".join(map(restore, tokens(worked)))


def _fixed_prelude(template: str, failed: str, worked: str) -> str:
    """The skill's own stands, unless adding `sudo`, a variable or another folder was the fix."""
    stated, old, new = (re.findall(_SETTING, _prelude(command)) for command in (template, failed, worked))
    added = [piece for piece in new if piece not in old]
    if not added:
        return _prelude(template)
    kept = [piece for piece in stated if piece in new or piece not in old]
    settled = any(piece.startswith("cd ") for piece in kept)
    return "".join(kept + [piece for piece in added if not (settled and piece.startswith("cd "))])


def _prelude(command: str) -> str:
    found = _PRELUDE.match(command)
    return found.group() if found else ""
