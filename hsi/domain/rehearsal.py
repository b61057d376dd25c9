"""What a stand-in for the agent did with a skill, before and after a patch."""

from typing import Literal

from hsi.domain.value import Value


class Use(Value):
    """A moment in a chat, and the command that is known to have worked next."""

    request: str = ""
    steps_before: tuple[str, ...] = ()
    worked: str


class Rehearsal(Value):
    verdict: Literal["passed", "failed", "not_rehearsable"]
    summary: str
    with_old: str = ""  # the command that the stand-in would run
    with_new: str = ""
    earlier_uses: int = 0  # successful ones that were rehearsed too
    revised: bool = False
