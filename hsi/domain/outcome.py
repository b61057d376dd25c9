"""What later chats showed about a change."""

from typing import Literal

from hsi.domain.evidence import Cause, Said, Strength
from hsi.domain.value import Value

_IN_WORDS: dict[Cause, str] = {
    "never_loaded": "the skill was never loaded",
    "ignored": "the change was there and was ignored",
    "followed_and_wrong": "the change was followed and is wrong",
    "said_again": "you had to say it again",
    "objected": "you objected",
    "undone_by_hand": "it was undone by hand",
    "restored": "the old text was restored",
}


class Tally(Value):
    """Chats that had occasion to use a change."""

    failed: int = 0
    of: int = 0


class Outcome(Value):
    """Silence is not success: without an occasion, a change stays `pending`."""

    verdict: Literal["pending", "held", "recurred", "reverted"] = "pending"
    cause: Cause | None = None
    before: Tally = Tally()
    since: Tally = Tally()
    at: float = 0.0  # of the observation that decided it
    old_step_worked: bool = False  # the step that the change replaced has worked since
    objection: Said | None = None
    request: str = ""  # of the last chat in which it recurred
    judged: bool = False  # a model read it so in a chat, where code could not see it
    quote: str = ""  # from the turn that the model went by

    @property
    def made_worse(self) -> bool:
        """The new step fails, and the old one has worked since."""
        return self.cause == "followed_and_wrong" and self.old_step_worked

    @property
    def summary(self) -> str:
        well, badly = ("followed", "not followed") if self.judged else ("worked", "failed")
        if self.since.failed:
            since = f"{badly} in {self.since.failed} of {_chats(self.since.of)} since"
        elif self.since.of:
            since = f"{well} in {_chats(self.since.of)} since"
        else:
            since = "" if self.cause else "no occasion since" if self.before.of else "no occasion yet"
        before = f"failed in {self.before.failed} of {_chats(self.before.of)} before" * bool(self.before.of)
        counts = ", ".join(filter(None, [before, since, "as a model reads it" * self.judged]))
        return "; ".join(filter(None, [counts, _IN_WORDS[self.cause] if self.cause else ""]))


def _chats(count: int) -> str:
    return f"{count} chat{'s' * (count != 1)}"


class ReviewWrite(Value):
    """Something that Hermes's own review added."""

    at: float
    target: str  # "skill:<name>", "memory" or "user"
    text: str  # its start
    chars: int
    created: bool = False  # the whole skill
    loaded: bool = False  # a chat has loaded the skill since

    def wrote(self, entry: str) -> bool:
        return entry.startswith(self.text[:-1]) if self.text.endswith("…") else entry == self.text


class Observation(Value):
    """A cluster of failures in the window."""

    kind: str = "failure"
    signature: str
    strength: Strength
    summary: str
    days: dict[str, int] = {}  # how often, by local date
