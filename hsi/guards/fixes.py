"""A failed command and the one that then worked: as a lesson tells it, and as code can verify it with no model."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from hsi.compat import fact_of, failure_signature, record_of
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision, Proposal
from hsi.domain.evidence import Failure, Match
from hsi.domain.knowledge import Knowledge, Skill, body_offset
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import Transcript, Turn
from hsi.domain.value import digest
from hsi.text import shell
from hsi.text.literals import occurs
from hsi.text.markdown import replace_command
from hsi.text.words import normal, shorten

_LOOKAHEAD = 12  # turns


def failure_in(lesson: Lesson) -> Failure | None:
    """Agents chain steps that a skill gives one by one. Then it is the one step that was changed."""
    failed = next((turn for turn in lesson.calls if turn.failed), None)
    worked = [turn for turn in lesson.calls if failed and turn.worked and turn.at >= failed.at]
    if not failed or not worked:
        return None
    old, new = _steps(failed), [step for turn in worked for step in _steps(turn)]
    new = [step for step in new if not shell.is_probe(step)] or new  # reading the help was not the cure
    gone, came = [step for step in old if step not in new], [step for step in new if step not in old]
    pairs = [(a, b) for same in (shell.shape, shell.program) for a in gone for b in came if same(a) == same(b)]
    command, recovery = pairs[0] if pairs else ((gone or old)[0], (came or new)[0])
    return Failure(
        command=command,
        error=shorten(failed.text, 400),
        recovery=recovery,
        signature=failure_signature(failed.tool, failed.call if failed.shell else None, failed.text),
        tool=failed.tool,
        request=lesson.request,
        steps_before=(*lesson.steps_before, *old[: old.index(command)]),
        prerequisite=not gone,
        fixed_alike=len(lesson.chats) > 1,
    )


def _steps(turn: Turn) -> list[str]:
    return (shell.chained(turn.call) if turn.shell else []) or [turn.call if turn.shell else f"{turn.tool} {turn.call}"]


def stated_in(skill: Skill, command: str) -> Match | None:
    """Where the skill gives this very command."""
    program = shell.program(command)
    for file, text in (skill.files | skill.scripts).items():
        fence = "" if file.endswith(".md") else "````\n"  # every line of a script is code
        for line, stated in _commands(text, fence):
            if program in stated and shell.fits(stated, command):
                return Match(skill=skill.name, kind="verbatim", file=file, line=line - bool(fence), stated=stated)
    return None


@lru_cache(maxsize=32_768)  # every failed command is looked for in every skill
def _commands(text: str, fence: str) -> tuple[tuple[int, str], ...]:
    return tuple(shell.commands_in(fence + text))


def may_hold_a_fix(chat: Transcript) -> bool:
    """As far as can be told without searching the skills."""
    return any(
        worked.shell and worked.worked and worked.call != failed.call and _same_program(failed, worked)
        for index, failed in enumerate(chat.turns)
        if failed.failed and failed.shell
        for worked in chat.turns[index + 1 : index + 1 + _LOOKAHEAD]
    )


def _same_program(one: Turn, other: Turn) -> bool:
    return shell.program(one.call) == shell.program(other.call)


def verified_fixes(chat: Transcript, knowledge: Knowledge) -> Iterator[Proposal]:
    """A skill gives the failed command, the error names what changed, and the new one ran alone and exited 0."""
    for index, failed in enumerate(chat.turns):
        if not (failed.failed and failed.shell):
            continue
        found = [(skill, match) for skill in knowledge.skills if (match := stated_in(skill, failed.call))]
        if len(found) != 1 or not found[0][0].editable or not found[0][1].file.endswith(".md"):
            continue
        skill, match = found[0]
        later = [turn for turn in chat.turns[index + 1 :] if turn.shell and turn.worked]
        if any(shell.fits(match.stated, turn.call) for turn in later):  # the skill's own form works
            continue
        near = (turn for turn in chat.turns[index + 1 : index + 1 + _LOOKAHEAD] if turn.shell and turn.worked)
        if worked := next((turn for turn in near if _cures(failed, turn, skill, match)), None):
            yield _fix(chat, failed, worked, skill, match)


def _cures(failed: Turn, worked: Turn, skill: Skill, match: Match) -> bool:
    if worked.background or not shell.runs_alone(worked.call) or shell.is_probe(worked.call):
        return False
    old, new = (re.split(r"[ =]+", shell.core(turn.call)) for turn in (failed, worked))
    dropped = [word for word in old if word and word not in new and word in re.split(r"[ =]+", match.stated)]
    shared = [word for word in old[1:] if word in new]
    error = failed.text.replace(shell.core(failed.call), " ")  # an echo of the whole command singles out no part
    # Another subcommand is another job, unless the error accounts for all that went.
    other_job = any(word in dropped for word in takewhile(lambda word: not word.startswith("-"), old))
    named = bool(dropped) and (all if other_job else any)(occurs(normal(word), error) for word in dropped)
    return old[0] == new[0] and bool(shared) and named and not shell.states(skill.text, worked.call)


def _fix(chat: Transcript, failed: Turn, worked: Turn, skill: Skill, match: Match) -> Proposal:
    command = shell.in_form_of(match.stated, failed.call, worked.call)
    lesson = Lesson(
        id=digest("fix", chat.id, failed.call),
        text=f"`{match.stated}` fails; `{command}` works.",
        scope="job",
        sure="shown",
        quotes=(shorten(failed.text, 200),),
        turns=(failed, worked),
        at=worked.at,
        chats=(chat.id,),
        reread=worked.at < chat.reviewed_until,
        imported=chat.imported,
    )
    edits = []
    for file, text in skill.files.items():
        start = body_offset(text)
        if (fixed := text[:start] + replace_command(text[start:], match.stated, command)) != text:
            edits.append(Edit(place="skill", skill=skill.name, file=file, before=text, after=fixed))
    patch = Decision(
        action="mutate_skill", maintenance_action="patch", operation="verified_fix", skill=skill.name, match=match
    )
    return Proposal(
        evidence=record_of(lesson, failure_in(lesson)),
        bucket="apply",
        reason="the error names what changed, and the new command worked",
        decision=patch.model_copy(update={"lesson": lesson, "fact": fact_of(lesson)}),
        change=Change(kind="patch", target=f"skill:{skill.name}", edits=tuple(edits)),
    )
