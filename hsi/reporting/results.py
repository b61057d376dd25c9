"""What `report` returns. Every view is drawn from this alone."""

from typing import Literal

from hsi.domain.calibration import ChallengerView
from hsi.domain.decision import Bucket
from hsi.domain.feedback import Item
from hsi.domain.finding import Finding
from hsi.domain.outcome import Outcome, ReviewWrite
from hsi.domain.rehearsal import Rehearsal
from hsi.domain.usage import Usage
from hsi.domain.value import Shown, Value
from hsi.store.health import StoreUse
from hsi.store.runs import RunLine


class ChangeView(Value):
    id: str
    at: float
    kind: str
    target: str
    evidence: str
    diff: str
    outcome: Outcome = Outcome()
    rehearsal: Rehearsal | None = None
    earlier: bool = False  # made before the period, and shown because its verdict moved in it
    followed_up_at: float | None = None  # when the same target was changed again, after this one went wrong
    suggestion: str = ""  # for a file that we never write
    files: tuple[str, ...] = ()
    text: str = ""  # the start of what it wrote, or else of what it took out
    undo: str = ""  # the words that undo it, in a chat
    no_undo: str = ""  # why there are none, although it was not reverted
    remains: tuple[str, ...] = ()  # of a reverted change: its lines that are in the file all the same


class Need(Value):
    """Something that no run will settle by itself, or that the user would want to know at once."""

    kind: Literal[
        "approval",
        "closed_store",
        "waiting_fact",
        "decision",
        "contradiction",
        "recurred",
        "aged_out",
        "suggestion",
        "inbox",
        "full_store",
        "finding",
    ]
    what: str
    because: tuple[str, ...] = ()
    remedy: str = ""  # of a change in the inbox: why it waits
    diff: str = ""
    id: str = ""  # of the item or change
    commands: tuple[str, ...] = ()  # that answer it, in a chat


class Activity(Value):
    """A period's runs. Dry runs count for their cost alone."""

    runs: int = 0  # of `improve`
    failed: int = 0
    dry_runs: int = 0
    calibrations: int = 0
    candidates: int = 0
    buckets: dict[Bucket, int] = {}
    backlog: int = 0  # after the last one
    last_error: str = ""  # if the last one failed
    usage: Usage = Usage()


class Trends(Value):
    period: Activity
    previous: Activity  # the period of the same length before it
    days: tuple[str, ...]  # local dates, up to today: the axis of the charts
    tokens: dict[str, int]  # by day


class Mark(Value):
    day: str
    change: str  # its id
    target: str
    verdict: str


class FailureTrend(Value):
    summary: str
    days: dict[str, int]
    changes: tuple[Mark, ...] = ()


class Carried(Value):
    """What every prompt carries, in characters."""

    stores: tuple[StoreUse, ...] = ()
    index_chars: int = 0
    moved_procedures: int = 0  # from memory into skills, over all time
    saved_chars: int = 0  # by those moves, less what new skills added to the index
    new_facts: tuple[str, ...] = ()  # in the period


class HealthView(Value):
    findings: tuple[Finding, ...] = ()  # new ones first
    silenced: int = 0
    skills_checked: int = 0


class CalibrationView(Value):
    at: float
    status: str
    before: float | None
    after: float | None
    roles: tuple[str, ...]


class Week(Value):
    start: str  # its Monday, in local time
    chats: int  # that were read
    repeats: int  # how often the user had to say something again, as a model reads it


class ReviewView(ReviewWrite):
    repeats: bool = False  # another entry or skill says the same, as a model reads it
    tidy: str = ""  # the id of the inbox item that takes it out


class ReportResult(Shown, Value):
    status: str = "ok"
    at: float
    since_hours: float
    changes: tuple[ChangeView, ...]  # newest first
    verdicts: dict[str, int]  # of all changes ever made
    needs_user: tuple[Need, ...]
    failures: tuple[FailureTrend, ...]
    health: HealthView
    carried: Carried
    trends: Trends
    calibrations: tuple[CalibrationView, ...]  # the last few, newest first
    runs: tuple[RunLine, ...]
    repeats: tuple[Week, ...] = ()  # oldest first, up to this week
    inbox: tuple[Item, ...] = ()  # newest first
    challengers: tuple[ChallengerView, ...] = ()
    review: tuple[ReviewView, ...] = ()  # what Hermes's own review added, newest first
    not_held: tuple[ChangeView, ...] = ()  # of all time, newest first
    not_learned: tuple[Item, ...] = ()  # hints, and lessons that were skipped or put off; newest first
    notices: tuple[str, ...] = ()
    daily_path: str = ""
    html_path: str = ""
