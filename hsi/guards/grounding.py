"""Nothing new enters skills or memory unless a source that may supply it did."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from hsi.domain.change import Change, Edit
from hsi.domain.knowledge import Knowledge, body_offset, described
from hsi.domain.lesson import Lesson
from hsi.domain.transcript import day
from hsi.text import shell
from hsi.text.literals import hosts, literals, occurs, sort_of
from hsi.text.markdown import fenced_lines
from hsi.text.words import bare, normal

_COPIED_RUN = 70  # letters in a row: enough for an error's name, too few for a paragraph of orders


@dataclass(frozen=True)
class Sources:
    trusted: str  # the user's words, a proposal that they agreed to, calls that worked, and what is stored
    failed: str  # calls that did not work
    output: str  # results, which may lend a name or a number, but no command, flag or address

    @classmethod
    def of(cls, lesson: Lesson, change: Change, knowledge: Knowledge) -> "Sources":
        answered = [
            one for one, reply in pairwise(lesson.turns) if (one.speaker, reply.speaker) == ("assistant", "user")
        ]
        agreed = [turn.text for turn in answered if lesson.sure == "stated"]
        skills = [skill for name in change.skills if (skill := knowledge.skill(name))]
        stored = [*knowledge.memory, *knowledge.user, *(f"{f}\n{t}" for s in skills for f, t in s.files.items())]
        worked = [f"{turn.tool} {_unescaped(turn.call)}" for turn in lesson.calls if turn.worked]
        entry = [lesson.entry.text if lesson.entry else lesson.unheeded]
        return cls(
            "\n".join([lesson.owners_words, lesson.project, *entry, *agreed, *worked, *stored, *change.skills]),
            "\n".join(f"{turn.tool} {_unescaped(turn.call)}" for turn in lesson.calls if turn.failed),
            "\n".join(turn.text for turn in lesson.calls if turn.failed or turn.shell),
        )


def _unescaped(call: str) -> str:
    return call.replace('\\"', '"').replace("\\n", "\n")


def invented(change: Change, lesson: Lesson, knowledge: Knowledge) -> Iterator[str]:
    sources = Sources.of(lesson, change, knowledge)
    results = [bare(turn.text) for turn in lesson.turns if turn.speaker in ("tool", "other")]
    for edit in change.edits:
        added = _new_text(edit)
        if not added:
            continue
        if edit.place == "user" and not (lesson.owners_words or lesson.entry):
            yield "only the user's own words may go into their profile"
        yield from _made_up(added, sources, lesson)
        yield from _commands_never_run(edit, added, sources)
        letters, known = bare(added), bare(sources.trusted + sources.failed)
        runs = (letters[start : start + _COPIED_RUN] for start in range(len(letters) - _COPIED_RUN + 1))
        if any(run in result and run not in known for run in runs for result in results):
            yield "tool output may not be copied in; say briefly, in your own words, what was found"


def _new_text(edit: Edit) -> str:
    if edit.place == "skill" and edit.before is None and edit.after:
        return f"{described(edit.after)}\n{edit.after[body_offset(edit.after) :]}"
    return edit.added.replace("/merged-", "/")


def _made_up(added: str, sources: Sources, lesson: Lesson) -> Iterator[str]:
    named = f"{sources.trusted}\n{sources.failed}"
    added = "\n".join(line for line in added.splitlines() if f"\n{line}\n" not in named)  # spares a long merge

    def supplied(value: str) -> bool:
        if occurs(value, named):
            return True
        if sort_of(value) in ("flag", "address") or (hosts(value) and sort_of(value) == "name"):
            return False
        return occurs(value, sources.output) or _worked_out(value, added, lesson)

    if made_up := sorted(value for value in literals(added) if not supplied(value)):
        yield f"{', '.join(made_up)} is neither in the user's words nor in a call that worked"
    for path in re.findall(r"(?<![\w>])~?/[\w./-]*\w", added, re.ASCII):
        if path not in named and normal(path) in normal(named):
            yield f"write {path} in the letter case that the chat has"


def _worked_out(value: str, added: str, lesson: Lesson) -> bool:
    """A year near the chat's, or a small number: "five", "2 pm" and "next March" may be written in digits."""
    year = int(day(lesson.at)[:4] or 0)
    if re.fullmatch(r"\d{4}", value):
        return abs(int(value) - year) <= 5
    small = re.fullmatch(r"\d\d?(?::\d\d)?", value) and not any(occurs(value, c) for _, c in shell.commands_in(added))
    return bool(small and lesson.owners_words) and not _miscopied(value, added, lesson.owners_words)


def _miscopied(value: str, added: str, said: str) -> bool:
    """Whether it stands beside the same word as a number of the user's that is gone. 2 may become 14:00, or 14 2."""

    def beside(text: str) -> list[tuple[str, set[str]]]:
        found = re.findall(r"([^\W\d]{0,4}) ?(\d+(?::\d\d)?)(?= ?([^\W\d]{0,4}))", normal(text))
        return [(number, {f"{left}<", f">{right}"} - {"<", ">"}) for left, number, right in found]

    def same(one: str, other: str) -> bool:
        return abs(int(one.partition(":")[0]) - int(other.partition(":")[0])) in (0, 12)

    written = beside(added)
    gone = [words for number, words in beside(said) if not any(same(number, other) for other, _ in written)]
    return any(words & theirs for number, words in written if number == value for theirs in gone)


def _commands_never_run(edit: Edit, added: str, sources: Sources) -> Iterator[str]:
    """A command that only failed may be named in prose, as what to avoid. It may not stand as a step to copy."""
    trusted, failed = normal(sources.trusted), normal(sources.failed)
    text = edit.after or ""
    fenced, old = fenced_lines(text), {command for _, command in shell.commands_in(edit.before or "")}
    for line, command in shell.commands_in(text):
        words = re.findall(r"[\w./~-]*\w", shell.without_placeholders(normal(command)))
        if command in old or len(command.split()) < (1 if line in fenced else 2) or command.split()[0] not in added:
            continue
        if any(not _has(trusted, word) and (line in fenced or not _has(failed, word)) for word in words):
            yield f"`{command}` was never seen to work; code marks are only for what was run or dictated"


def _has(text: str, word: str) -> bool:
    """Not as a part of a longer word: "confirm" does not hold `rm`."""
    start, end = ("(?<![a-z])" if "a" <= word[0] <= "z" else ""), ("(?![a-z])" if "a" <= word[-1] <= "z" else "")
    return re.search(start + re.escape(word) + end, text) is not None
