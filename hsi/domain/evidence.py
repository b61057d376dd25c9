"""What happened that a run might learn from. All text here is already redacted."""

from typing import Literal

from hsi.domain.change import Change
from hsi.domain.finding import Finding
from hsi.domain.knowledge import SKILL_FILE, Note
from hsi.domain.rehearsal import Use
from hsi.domain.transcript import Turn
from hsi.domain.value import Value

Strength = Literal["weak", "medium", "strong"]

MatchKind = Literal[
    "verbatim",  # the skill states the failed command
    "similar",  # it states the same command with other arguments, the faulty part included
    "program",  # it uses the same program
    "loaded",  # it was only loaded beforehand
    "search",  # it only shares words with the evidence
]


Cause = Literal[
    "never_loaded",
    "ignored",
    "followed_and_wrong",
    "said_again",
    "objected",
    "undone_by_hand",
    "restored",
]


class Said(Value):
    """One message in the user's own words."""

    text: str
    id: str = ""
    at: float = 0.0
    # Only release 0.1.0 set these, and its records hold them.
    answers: bool = False
    fragment: bool = False


class Match(Value):
    """How a skill is tied to a piece of evidence."""

    skill: str
    kind: MatchKind
    file: str = SKILL_FILE
    line: int = 0
    stated: str = ""  # the command as the skill gives it

    @property
    def states_command(self) -> bool:
        return self.kind in ("verbatim", "similar")


class Failure(Value):
    """The failures that share one signature, shown by their most telling occurrence."""

    command: str
    error: str
    recovery: str = ""  # the step that then worked
    signature: str = ""
    tool: str = "terminal"
    request: str = ""  # what the agent had been asked
    steps_before: tuple[str, ...] = ()
    prerequisite: bool = False  # `recovery` was run first, and then the same command worked
    passed_unchanged: bool = False  # the very same command worked later
    fixed_alike: bool = True  # in more than one of its chats; only then is a fix more than that day's data
    count: int = 1


class Evidence(Value):
    """The stored record of what a decision was about. `kind` says which of the optional parts it has.

    The program reads a `Transcript` and decides on a `Lesson`; `hsi.compat` translates both ways.
    """

    kind: Literal[
        "failure", "conversation", "workflow", "entry", "entry_pair", "twin_skills", "stale_skill", "finding", "outcome"
    ]
    id: str = ""
    strength: Strength = "medium"
    score: float = 0.0  # orders the work and the report; authorises nothing
    at: float = 0.0
    chats: tuple[str, ...] = ()
    loaded: tuple[str, ...] = ()  # skills loaded beforehand
    project: str = ""
    failure: Failure | None = None
    said: tuple[Said, ...] = ()
    later: tuple[Said, ...] = ()  # the user's later words on the same subject, from any chat
    worked: tuple[str, ...] = ()  # commands that succeeded
    uses: tuple[Use, ...] = ()  # earlier successful uses of the skill that gives the failed command
    note: Note | None = None
    other: Note | None = None  # the earlier entry of a pair
    skills: tuple[str, ...] = ()  # that it is about; of twins, the survivor first
    detail: str = ""  # what code found
    finding: Finding | None = None
    cause: Cause | None = None  # of an outcome
    earlier: Change | None = None  # the change of ours that should be taken back
    undoes: str = ""  # the id of the episode that an outcome is about
    turns: tuple[Turn, ...] = ()  # a whole chat, in place of `said` and `failure`

    @property
    def is_chat(self) -> bool:
        """It comes from a chat, where all other kinds are upkeep."""
        return self.kind in ("conversation", "failure", "workflow")

    @property
    def keys(self) -> list[str]:
        """What is remembered as reviewed. Release 0.1.0 remembered a conversation by its messages."""
        return [said.id for said in self.said if said.id and self.kind == "conversation"] or [self.id]

    @property
    def summary(self) -> str:
        if self.failure:
            then = f"; then `{self.failure.recovery}` worked" if self.failure.recovery else ""
            return f"`{self.failure.command}` failed: {self.failure.error}{then}"
        if self.kind == "workflow":
            return f"worked in {len(self.chats)} chats: {'; '.join(self.worked)}"
        if self.note and self.other:
            return f"stored in {self.note.store}: “{self.other.text}” and “{self.note.text}”"
        if self.said and not self.detail:
            return " ".join(f"“{said.text}”" for said in self.said)
        return f"stored in {self.note.store}: {self.note.text}" if self.note else self.detail
