"""A chat as the program reads it. All text here is already redacted."""

import time
from typing import Literal

from hsi.domain.value import Value

Speaker = Literal[
    "user",  # the owner, in their own words
    "assistant",
    "tool",
    "other",  # other people, and whatever the host put into the chat
]


class Turn(Value):
    speaker: Speaker
    text: str = ""  # of a tool, its result
    at: float = 0.0
    tool: str = ""
    call: str = ""  # the shell command, or the arguments as JSON
    failed: bool = False
    shell: bool = False
    background: bool = False  # so the result only says that it started
    seen: bool = False  # read before, and here only so that what follows makes sense

    @property
    def worked(self) -> bool:
        return self.speaker == "tool" and not self.failed


class Transcript(Value):
    """One chat, or a stretch of one."""

    turns: tuple[Turn, ...]
    id: str = ""
    project: str = ""  # the folder that it worked in
    loaded: tuple[str, ...] = ()  # skills
    reviewed_until: float = 0.0  # release 0.1.0 had read it this far
    kept: bool = False  # it ends with the user's `keep`

    @property
    def at(self) -> float:
        return next((turn.at for turn in self.turns if not turn.seen), 0.0)


def day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at)) if at else ""
