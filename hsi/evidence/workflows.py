"""Coverage gaps: the same steps succeeded in several chats, with no skill behind them."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import pairwise
from sys import intern

from hsi.domain.evidence import Evidence, Said
from hsi.domain.knowledge import Knowledge, Skill
from hsi.domain.session import Session
from hsi.domain.value import digest
from hsi.evidence.attribution import stated_commands
from hsi.evidence.failures import is_shell, loaded_name
from hsi.observe.redact import clip
from hsi.text import shell

MAX_STEPS = 12
MAX_WORKFLOWS = 10  # a run's


@dataclass(slots=True)
class _Step:
    shape: str
    command: str
    request: str
    at: float


@dataclass(slots=True)
class _Chat:
    id: str
    steps: list[_Step]
    loaded: tuple[str, ...]


class Workflows:
    """Fed one session at a time, oldest first."""

    def __init__(self) -> None:
        self._chats: list[_Chat] = []
        self._pairs: Counter[tuple[str, str]] = Counter()  # in how many chats one step followed another

    def add(self, session: Session) -> None:
        steps: list[_Step] = []
        loaded: dict[str, None] = {}
        request = folder = ""
        for event in session.events:
            if event.kind == "user":
                request = event.text if len(event.text) < 1000 else ""
            elif name := loaded_name(event):
                loaded[name] = None
            elif is_shell(event) and not event.failed and len(event.args["command"]) < 400:
                for command in shell.chained(event.args["command"]):
                    if shell.program(command) == "cd":
                        folder = command + " && "  # the shell stays there, so the next step must say so
                    elif not shell.only_looks(command):
                        # A script of several lines is that chat's own, and so ends any stretch of shared steps.
                        shape = intern(shell.shape(command)) if "\n" not in command else f"{session.id} {len(steps)}"
                        steps.append(_Step(shape, folder + command, request, event.at))
                        folder = ""
        if len(steps) > 1:
            self._chats.append(_Chat(session.id, steps, tuple(loaded)))
            self._pairs.update(set(pairwise(step.shape for step in steps)))

    def evidence(self, knowledge: Knowledge, reviewed: Container[str]) -> Iterator[Evidence]:
        runs: dict[tuple[str, ...], dict[str, tuple[_Chat, list[_Step]]]] = defaultdict(dict)
        for chat in self._chats:
            for steps in self._repeated_stretches(chat.steps):
                runs[tuple(step.shape for step in steps)][chat.id] = (chat, steps)
        # Two steps recur by chance more easily than three.
        routine = [shapes for shapes, seen in runs.items() if len(seen) >= (2 if len(shapes) > 2 else 3)]
        routine = [shapes for shapes in routine if digest("workflow", *shapes) not in reviewed]
        for shapes in sorted(routine, key=lambda shapes: -len(runs[shapes]) * len(shapes))[:MAX_WORKFLOWS]:
            seen = list(runs[shapes].values())[-5:]
            forms = (shell.common_form([steps[i].command for _, steps in seen]) for i in range(len(shapes)))
            worked = tuple(dict.fromkeys(clip(form, 400) for form in forms))
            if len(worked) < 2 or any(covers(skill, worked) for skill in knowledge.skills):
                continue
            requests = dict.fromkeys(steps[0].request for _, steps in seen if steps[0].request)
            yield Evidence(
                kind="workflow",
                id=digest("workflow", *shapes),
                strength="strong" if len(seen) > 2 else "medium",
                score=4 + len(seen) / 5,
                at=seen[-1][1][-1].at,
                chats=tuple(chat.id for chat, _ in seen),
                loaded=tuple(name for name in seen[-1][0].loaded if all(name in chat.loaded for chat, _ in seen)),
                said=tuple(Said(text=clip(request, 200)) for request in list(requests)[:2]),
                worked=worked,
            )

    def _repeated_stretches(self, steps: list[_Step]) -> Iterator[list[_Step]]:
        start = 0
        for end in range(1, len(steps) + 1):
            if end == len(steps) or self._pairs[steps[end - 1].shape, steps[end].shape] < 2:
                if 1 < end - start <= MAX_STEPS:
                    yield steps[start:end]
                start = end


def covers(skill: Skill, commands: tuple[str, ...]) -> bool:
    """Whether the skill gives most of these steps, with whatever arguments."""
    if not any(shell.program(command) in skill.text for command in commands):
        return False
    stated = {shell.shape(command) for _, command in stated_commands(skill.text)}
    return sum(shell.shape(command) in stated for command in commands) > len(commands) / 2
