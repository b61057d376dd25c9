"""One invented user's weeks in the current Hermes home: chats, `improve`, their feedback, `calibrate`."""

import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import hsi
from evals.benchmarks.taste_user import Had, User, Word, answer_inbox, keep_missed
from hsi.calibration.reports import Comparison
from hsi.domain.usage import Usage
from hsi.host.sample import add_chat
from hsi.store.files import write_text
from hsi.store.overlays import read_overlays

IMPROVE_RUNS = 3  # in one week, while a backlog is left
QUIET_SECONDS = 10  # between two lines of one step's progress


class Progress(BaseModel):
    """It lies beside the home, so that a copy of the two can be resumed."""

    step: Literal["chats", "improve", "feedback", "calibrate"] = "chats"  # the next one
    fates: list[str] = []  # of each finished week's `calibrate`
    had: list[Had] = []
    answered: int = 0  # how many of them belong to finished weeks
    words: list[Word] = []
    improve: Usage = Usage()
    calibrate: Usage = Usage()
    stored: dict[str, dict[str, str | None]] = {}  # by overlay set and unseen chat; None if no reply could be used
    public: dict[str, Comparison] = {}  # by overlay set


def say(text: str) -> None:
    print(text, flush=True)


def now_and_then(step: str) -> Callable[[str], None]:
    due = 0.0

    def progress(message: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + QUIET_SECONDS
            say(f"{step}: {message}")

    return progress


@dataclass
class Weeks:
    user: User
    home: Path
    chats_a_week: int
    copies: bool

    def __post_init__(self) -> None:
        self.file = self.home.parent / "progress.json"
        self.done = Progress.model_validate_json(self.file.read_text("utf-8")) if self.file.exists() else Progress()

    def save(self) -> None:
        write_text(self.file, self.done.model_dump_json(indent=1))

    @property
    def promoted(self) -> bool:
        return any(overlay.source == "calibrated" for overlay in read_overlays(self.home).roles.values())

    def play(self) -> None:
        steps = {"chats": self._chat, "improve": self._improve, "feedback": self._answer, "calibrate": self._calibrate}
        while self.done.step != "chats" or not (self.promoted or self.done.answered == len(self.user.weeks)):
            steps[self.done.step]()
            self.save()

    def _say(self, text: str) -> None:
        say(f"week {len(self.done.fates) + 1}: {text}")

    def _chat(self) -> None:
        """By the real clock, like the feedback and the runs, so that all stand in the order in which they happened."""
        for chat in self.user.weeks[len(self.done.had) : self.done.answered + self.chats_a_week]:
            time.sleep(0.01)  # an item is traced to its chat by its time
            start = time.time()
            add_chat(self.home, chat.messages)
            self.done.had.append(Had(chat=chat, start=start, end=time.time()))
            self.save()
        self.done.step = "improve"

    def _improve(self) -> None:
        self._say(f"improve, on {len(self.done.had) - self.done.answered} chats")
        for _ in range(IMPROVE_RUNS):
            result = hsi.improve()
            self.done.improve += result.usage
            self._check(result.error)
            self._say(f"improve: {result.usage.calls} calls, {result.usage.tokens:,} tokens, backlog {result.backlog}")
            if not result.backlog:
                break
        self.done.step = "feedback"

    def _answer(self) -> None:
        done = self.done
        self._note(answer_inbox(done.had, done.words))
        self._note(keep_missed(done.had[done.answered :], done.words))
        self._say(f"{len(hsi.inbox())} left in the inbox")
        done.step = "calibrate"

    def _note(self, words: Iterable[Word]) -> None:
        for word in words:
            self.done.words.append(word)
            self.save()
            refused = f" [refused: {word.message}]" * (not word.done)
            self._say(f"{word.action} {word.chat}: {' '.join(word.text.split())[:140]}{refused}")

    def _calibrate(self) -> None:
        copy = self.home.parent.with_name(f"before-calibrate-{len(self.done.fates) + 1:02}")
        if self.copies and not copy.exists():  # after a crash, the first copy is the true one
            shutil.rmtree(part := copy.with_suffix(".part"), ignore_errors=True)
            shutil.copytree(self.home.parent, part, symlinks=True).rename(copy)
        result = hsi.calibrate(progress=now_and_then(f"week {len(self.done.fates) + 1}: calibrate"))
        self.done.calibrate += result.usage
        self._check(result.error)
        ending, usage = result.components.prompt_overlay_set, result.usage
        self._say(f"calibrate: {ending.status}, {ending.reason} ({usage.calls} calls, {usage.tokens:,} tokens)")
        if result.challenger:
            self._say(f"challenger: {' | '.join(result.challenger.changes)}")
        self.done.fates.append(ending.status)
        self.done.answered, self.done.step = len(self.done.had), "chats"

    def _check(self, error: str) -> None:
        self.save()  # what a failed run spent counts too
        if error:
            raise SystemExit(f"{self.done.step} failed: {error}")
