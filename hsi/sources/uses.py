"""Earlier successful uses of each skill, which a patch must not make worse."""

from collections import defaultdict

from hsi.domain.knowledge import Skill
from hsi.domain.rehearsal import Use
from hsi.domain.session import Session
from hsi.observe.redact import clip
from hsi.sources.chats import is_shell, loaded_name
from hsi.text import shell

_CHATS_KEPT = 3
_REHEARSED = 2


def bare_name(name: str) -> str:
    """Hermes also loads a skill as `category/name` and `category:name`."""
    return name.replace(":", "/").rpartition("/")[2]


class SkillUses:
    """Fed one session at a time, oldest first."""

    def __init__(self) -> None:
        self._chats: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)

    def add(self, session: Session) -> None:
        request = ""
        following: dict[str, tuple[str, list[str]]] = {}
        for event in session.events:
            if event.kind in ("user", "context"):
                request = event.text
            elif name := loaded_name(event):
                following.setdefault(bare_name(name), (request, []))
            elif following and is_shell(event):
                if event.failed:  # a chat that stumbled is no model to hold a patch to
                    return
                for _, commands in following.values():
                    commands += [event.args["command"]] * (len(commands) < 8)
        for name, use in following.items():
            self._chats[name] = [*self._chats[name], use][-_CHATS_KEPT:]

    def of(self, skill: Skill) -> tuple[Use, ...]:
        found: dict[str, Use] = {}
        for request, commands in reversed(self._chats.get(skill.name, [])):
            for index, command in enumerate(commands):
                if len(found) < _REHEARSED and shell.shape(command) not in found and shell.states(skill.text, command):
                    before = tuple(clip(step, 200) for step in commands[:index][-4:])
                    use = Use(request=clip(request, 400), steps_before=before, worked=clip(command, 600))
                    found[shell.shape(command)] = use
        return tuple(found.values())
