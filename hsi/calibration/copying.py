"""Whether a proposed rule copies from a case. An overlay goes out with every call, so nothing private may enter it."""

import re
from collections.abc import Iterable, Iterator

from hsi.calibration.cases import Case
from hsi.compat import transcript_of
from hsi.domain.transcript import Turn
from hsi.text import shell
from hsi.text.literals import literals, occurs
from hsi.text.words import normal

_RUN = 5  # words in a row
_UNSPACED_RUN = 6  # characters in a row, in scripts without spaces
_WORD = re.compile(r"[^\W_]+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_CAPITALISED = re.compile(r"(?<=[^\s.!?:#*\d-] )[A-Z][\w+#]{2,}|(?<=[^\x00-\x7f])[A-Za-z]\w{2,}", re.ASCII)
_CALLED = re.compile(r"\b(?:called|named|call me|name is) ([\w-]{3,})", re.IGNORECASE)


class Particulars:
    """The names, values and sentences of some cases, except those that the prompts hold already."""

    def __init__(self, cases: Iterable[Case], prompts: str) -> None:
        names: set[str] = set()
        self._runs: set[str] = set()
        for case in cases:
            names |= {skill.name for skill in case.knowledge.skills}
            names |= {shell.program(turn.call) for turn in _turns(case) if turn.shell}
            for text in _texts(case):
                names |= {*literals(text), *_CAPITALISED.findall(text), *_CALLED.findall(text)}
                self._runs |= _runs(text)
        self._names = sorted({normal(name) for name in names if len(name) > 1 and not occurs(normal(name), prompts)})
        known = _plain(prompts)
        self._runs = {run for run in self._runs if run not in known}

    def copied_in(self, rule: str) -> str | None:
        if name := next((name for name in self._names if occurs(name, rule)), None):
            return name
        plain = _plain(rule)
        return min((run.strip() for run in self._runs if run in plain), default=None)


def _turns(case: Case) -> tuple[Turn, ...]:
    lesson = case.decision.lesson if case.decision else None
    return (*transcript_of(case.evidence).turns, *(lesson.turns if lesson else ()))


def _texts(case: Case) -> Iterator[str]:
    evidence = case.evidence
    yield from (text for turn in _turns(case) for text in (turn.call, turn.text))
    yield from (*case.knowledge.memory, *case.knowledge.user)
    yield from (f"{skill.description}\n{skill.body}" for skill in case.knowledge.skills)
    if case.label in ("feedback", "suspected"):  # the user's reason, or the lesson that they repeated
        yield case.why.partition("“")[2]
    if case.expect and case.expect.wording:
        yield case.expect.wording.wanted
    if evidence.note:
        yield evidence.note.text
    if decision := case.decision:
        yield from (part.text for part in (decision.fact, decision.lesson) if part)
    for edit in case.change.edits if case.change else ():
        yield from (edit.added, edit.removed)


def _plain(text: str) -> str:
    return f" {' '.join(_WORD.findall(normal(text)))} "


def _runs(text: str) -> set[str]:
    words = _plain(text).split()
    size = min(_RUN, max(3, len(words)))  # a short message counts whole
    runs = {f" {' '.join(words[i : i + size])} " for i in range(len(words) - size + 1)}
    for run in _UNSPACED.findall(normal(text)):
        runs |= {run[i : i + _UNSPACED_RUN] for i in range(len(run) - _UNSPACED_RUN + 1)}
    return runs
