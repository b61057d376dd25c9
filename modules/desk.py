"""Where the program works: the knowledge as it stands, and what has been decided. This one touches no file."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from hsi.domain.change import Change
from hsi.domain.decision import Proposal
from hsi.domain.knowledge import Knowledge
from hsi.domain.lesson import Bearing, Earlier, Lesson
from hsi.domain.past import Past
from hsi.domain.transcript import Transcript
from hsi.domain.value import Value
from hsi.lm.meter import Refused
from hsi.sources.consequences import remembered

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Desk:
    """`improve` works at a subclass, which writes changes and keeps its progress."""

    unattended: ClassVar[bool] = False  # if so, a fault costs one item and is not raised

    knowledge: Knowledge
    past: Past = field(default_factory=Past)
    parallel: int = 1
    proposals: list[Proposal] = field(default_factory=list)
    bearings: list[Bearing] = field(default_factory=list)

    def answered(self, chats: Sequence[Transcript], lessons: Sequence[Lesson], bearings: Sequence[Bearing]) -> None:
        """Called as soon as an answer is in, from any thread. `have_read` follows once the earlier ones are."""

    def have_read(self, chats: Sequence[Transcript], lessons: Sequence[Lesson], bearings: Sequence[Bearing]) -> None:
        self.bearings += bearings
        self.past.said_again(bearings)

    def settle(self, proposal: Proposal) -> None:
        if proposal.bucket == "apply" and proposal.change:
            proposal = self.write(proposal, proposal.change)
        self.proposals.append(proposal)
        lesson = proposal.decision.lesson
        if lesson and (earlier := remembered(proposal)):
            self.past.note(earlier)
        if lesson and proposal.bucket == "apply" and proposal.change:
            written = proposal.change.without_compaction().written_notes(self.knowledge)
            self.past.dates |= dict.fromkeys(written, lesson.at)

    def write(self, proposal: Proposal, change: Change) -> Proposal:
        self.knowledge = change.applied_to(self.knowledge)
        return proposal

    def may_take_up(self, planned: Proposal) -> bool:
        """False leaves it for a later run."""
        return True

    def recall(self, lesson: Lesson) -> list[Earlier]:
        """What is known on its subject from elsewhere."""
        return [Earlier(status="stored", text=text, at=lesson.at) for text in self.knowledge.recalled]

    def refused(self, refusal: Refused) -> None:
        """Returns if the work should go on without the request that the provider turned down."""
        raise refusal


def ready_for_threads() -> None:
    """Pydantic builds a model on first use, which is not safe in threads."""
    kinds = [Value]
    for kind in kinds:
        kind.model_rebuild(raise_errors=False)
        kinds += kind.__subclasses__()


def overlapped(work: Callable[[T], R], items: Sequence[T], parallel: int) -> Iterator[R]:
    """In order. After a failure, the results that were already paid for still come, and then it is raised."""
    if parallel == 1 or len(items) < 3:
        yield from map(work, items)
        return
    # A call ahead of the others builds the client's reply models, fills the provider's prompt cache, and finds out
    # what it refuses.
    yield work(items[0])
    ready_for_threads()
    futures, failure = [Future[R]() for _ in items[1:]], None
    jobs = deque(zip(futures, items[1:], strict=True))

    def serve() -> None:
        with suppress(IndexError):  # no job is left
            while True:
                future, item = jobs.popleft()
                try:
                    if future.set_running_or_notify_cancel():
                        future.set_result(work(item))
                except BaseException as error:
                    future.set_exception(error)

    def cancel_the_rest() -> None:
        for future in futures:
            future.cancel()

    try:
        for _ in range(min(parallel, len(jobs))):  # daemons, as a pool's threads would hold Ctrl-C up until they end
            threading.Thread(target=contextvars.copy_context().run, args=(serve,), daemon=True).start()
        for future in futures:
            if future.cancelled():
                continue
            if error := future.exception():
                failure = failure or error
                cancel_the_rest()
            else:
                yield future.result()
    finally:
        cancel_the_rest()
    if failure:
        raise failure
