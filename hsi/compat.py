"""The shapes and hashes of release 0.1.0, translated at the edge.

Users' files hold these hashes, so the formulas and their patterns are frozen: share none of them with living code.
"""

import re
import unicodedata

from hsi.domain.decision import Decision, Fact, FactType
from hsi.domain.evidence import Evidence, Failure, Said
from hsi.domain.lesson import Lesson, Scope
from hsi.domain.transcript import Transcript, Turn
from hsi.domain.value import digest

_VARIABLE = re.compile(r"(?:~|\.)?/[\w./-]+|\b[0-9a-f]{8,}\b|\d+", re.ASCII)
_COMPLAINT = re.compile(r"error|fatal|unknown|invalid|not found|no such|denied|fail|エラー|错误|오류", re.IGNORECASE)
_PRELUDE = re.compile(r"^\s*(?:(?:cd|source|export) [^&;\n]*(?:&&|;)\s*|\w+=\S* +|sudo +(?!-)|\$ +)*")
_FILTER = re.compile(r"(?:2>&1|\|\| *true|\| *(?:tail|head|cat|less)\b(?:(?!2>&1)[^|;&\n])*)\s*")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*|\S+\.(?:py|sh|js|ts|rb)")
_LOOKING = re.compile(
    "ls|ll|cat|head|tail|less|grep|rg|find|which|type|whereis|man|pwd|cd|echo|printf|wc|stat|file|tree"
    "|env|printenv|date|whoami|sleep|true|test|ping|ps|df|du|diff|command"
)
_PLACEHOLDER = re.compile(r"<[^<>\n]{1,40}>|\{\{?[^{}\n\"':]{1,40}\}\}?")
_VALUE = re.compile(
    r"[a-z][a-z0-9+]{1,15}://[\w\-.~:/?#@!$&*+=%]+|(?<![\w<])(?:~|\.{1,2}|[a-z]:)?[/\\][\w\-.@+/\\]+"
    r"|(?<![\w-])--?[a-z][\w-]*|\d+(?:[.:]\d+)*(?![\d./_])|\w[\w-]*(?:[./_@]\w[\w-]*)+/?"
    r"|(?<![\w-])[a-z][a-z-]*\d[\w-]*|\d+",
    re.ASCII,
)

TYPE_OF: dict[Scope, FactType] = {
    "user": "user_pref",
    "machine": "environment_fact",
    "job": "procedure",
    "project": "project_rule",
    "persona": "persona",
}
_SCOPE_OF: dict[FactType, Scope] = {kind: scope for scope, kind in TYPE_OF.items()} | {"tool_observation": "job"}


def message_id(chat: str, text: str) -> str:
    return digest(chat, text)


def error_line(output: str) -> str:
    """The last complaint, or else the last line."""
    lines = [line for line in output[-1500:].splitlines() if line.strip()]
    return next((line for line in reversed(lines) if _COMPLAINT.search(line)), lines[-1] if lines else "").strip()


def failure_signature(tool: str, command: str | None, output: str) -> str:
    """The same for the same trouble, whatever the paths, numbers and ids of that day."""
    what = tool if command is None else _shape(command)
    return digest(what, _VARIABLE.sub("#", error_line(output)[:200]).casefold())


def _shape(command: str) -> str:
    command = command.replace("\\\n", " ").strip()
    starts, end = {found.end(): found.start() for found in _FILTER.finditer(command)}, len(command)
    while end in starts:  # the released pattern ended in +$, which cuts the same but in quadratic time
        end = starts[end]
    words = _PRELUDE.sub("", command[:end].rstrip(), count=1).split(None, 2) or [""]
    name = words[0].rpartition("/")[2]
    if len(words) > 1 and not _LOOKING.fullmatch(name) and _SUBCOMMAND.fullmatch(words[1]):
        return f"{name} {words[1].rpartition('/')[2]}"
    return name


def lesson_of(evidence: Evidence, decision: Decision) -> str:
    """The name under which `Knowledge.refused` lists a lesson."""
    if evidence.failure:
        command = _PLACEHOLDER.sub(" ", unicodedata.normalize("NFKC", evidence.failure.command).casefold())
        flags = sorted({value for value in _VALUE.findall(command) if value.startswith("-")})
        return digest(evidence.failure.signature, *flags, decision.skill)
    return digest(decision.fact.source or decision.fact.text) if decision.fact else evidence.id


def transcript_of(evidence: Evidence) -> Transcript:
    """The chat that an `Evidence` sums up."""
    turns = evidence.turns or _turns(evidence)
    dated = tuple(turn.model_copy(update={"at": turn.at or evidence.at}) for turn in turns)
    id = next(iter(evidence.chats), evidence.id)
    return Transcript(id=id, turns=dated, loaded=evidence.loaded, project=evidence.project)


def _turns(evidence: Evidence) -> tuple[Turn, ...]:
    def ran(command: str, error: str | None = None, tool: str = "terminal") -> Turn:
        failed, shell = error is not None, tool == "terminal"
        return Turn(speaker="tool", tool=tool, call=command, text=error or "", failed=failed, shell=shell)

    turns = [Turn(speaker="user", text=said.text, at=said.at) for said in evidence.said]
    if failure := evidence.failure:
        turns += [Turn(speaker="user", text=failure.request)] * bool(failure.request)
        turns += [*map(ran, failure.steps_before), ran(failure.command, failure.error, failure.tool)]
        turns += [ran(failure.recovery, tool=failure.tool)] * bool(failure.recovery)
        turns += [ran(failure.command, tool=failure.tool)] * (failure.prerequisite or failure.passed_unchanged)
    later = (Turn(speaker="user", text=said.text, at=said.at) for said in evidence.later)
    return (*turns, *map(ran, evidence.worked), *later)


def lesson_in(evidence: Evidence, decision: Decision) -> Lesson:
    """The decision's own lesson, or the one that a decision in the old shape implies."""
    if decision.lesson:
        return decision.lesson
    fact, chat = decision.fact, transcript_of(evidence)
    said = " ".join(turn.text for turn in chat.turns if turn.speaker == "user")
    stated = evidence.kind == "conversation" or evidence.note is not None
    text = fact.text if fact else said if evidence.kind == "conversation" else evidence.summary
    return Lesson(
        id=evidence.id,
        text=text,
        scope=_SCOPE_OF.get(fact.type, "machine") if fact else "job",
        sure="stated" if stated else "shown",
        quotes=tuple(dict.fromkeys([text, *(one.text for one in (*evidence.said, *evidence.later))])) if stated else (),
        turns=chat.turns or ((Turn(speaker="user", text=text),) if fact and not evidence.note else ()),
        at=evidence.at,
        chats=evidence.chats,
        loaded=evidence.loaded,
        entry=evidence.note,
        retires=(fact.related.text,) if fact and fact.related and fact.retracts else (),
    )


def fact_of(lesson: Lesson) -> Fact:
    return Fact(text=lesson.text, type=TYPE_OF[lesson.scope], source=lesson.id)


def record_of(lesson: Lesson, failure: Failure | None = None) -> Evidence:
    """A lesson as the ledger, the report and `Proposal.evidence` hold it."""
    return Evidence(
        kind="entry" if lesson.entry else "failure" if failure else "conversation",
        id=lesson.id,
        strength="weak" if lesson.sure == "hint" else "strong" if lesson.sure == "stated" else "medium",
        at=lesson.at,
        chats=lesson.chats,
        loaded=lesson.loaded,
        failure=failure,
        said=tuple(Said(text=turn.text, at=turn.at) for turn in lesson.turns if turn.speaker == "user"),
        worked=tuple(turn.call for turn in lesson.calls if turn.worked and turn.shell),
        note=lesson.entry,
    )
