"""The overlays that are being tested against the active ones, and the evidence so far."""

from collections.abc import Iterator
from pathlib import Path

from hsi.domain.calibration import ChallengerView, Gate, Result, RoleScore
from hsi.domain.gate import LEVEL, Standing
from hsi.domain.overlay import changes_in_words
from hsi.domain.roles import Role
from hsi.domain.value import Value
from hsi.store.candidates import CandidateSet
from hsi.store.files import Stored, load, runtime_dir, save
from hsi.store.overlays import Source, read_overlays


class Contest(Value):
    candidate: CandidateSet  # its parents are the active overlays
    since: float
    barred: tuple[str, ...] = ()  # the chats that it was made from, or that an earlier test used up
    vetted: bool = False  # it does no new harm, and forgets little, on the cases that guard against that
    vetting: dict[str, Result] = {}  # until then, by fingerprint: the cases that have been checked
    pairs: dict[str, int] = {}  # by chat: 1 if it did better, -1 if worse. A chat is asked once, so luck gets one try
    scores: dict[str, RoleScore] = {}  # over those chats, by role
    sources: dict[Role, Source] = {}  # of overlays that were active before

    @property
    def standing(self) -> Standing:
        return Standing.of(self.pairs.values())

    def has_seen(self, chat: str) -> bool:
        return chat in self.pairs or chat in self.barred

    def gate(self, **ending: object) -> Gate:
        standing = self.standing
        counts = {"wins": standing.wins, "losses": standing.losses, "p_value": min(1.0, 1 / standing.evidence)}
        return Gate.model_validate(
            counts | {"held_out": self.scores, "level": LEVEL, "groups": (*self.pairs,)} | ending
        )

    def after(self, chat: str, results: list[tuple[str, Result, Result, bool]]) -> "Contest":
        """For each case of the chat: its role, how the active set did, how this one did, and whether idling passes."""
        scores, gain = dict(self.scores), 0
        for role, before, after, idle in results:
            old, was, now = scores.get(role, RoleScore()), before == "passed", after == "passed"
            counts = {"before": old.before + was, "after": old.after + now, "doing_nothing": old.doing_nothing + idle}
            scores[role], gain = RoleScore(cases=old.cases + 1, **counts), gain + now - was
        return self.model_copy(update={"pairs": self.pairs | {chat: (gain > 0) - (gain < 0)}, "scores": scores})

    def view(self, returning: bool = False) -> ChallengerView:
        standing, candidate = self.standing, self.candidate
        ending = "going back" if returning else "promotion"
        rest = f"{standing.wins_needed} more in its favour would settle {ending}"
        if standing.decisive:
            rest = f"{ending} is due at the next `calibrate`"
        return ChallengerView(
            id=candidate.id,
            since=self.since,
            returning=returning,
            roles=tuple(candidate.changes),
            changes=tuple(
                words
                for role, text in candidate.changes.items()
                for words in changes_in_words(role, candidate.parents[role], text)
            ),
            chats=standing.chats,
            wins=standing.wins,
            losses=standing.losses,
            progress=round(standing.progress, 3),
            summary=f"{standing.summary}; {rest}",
        )


class Contests(Stored):
    challenger: Contest | None = None
    previous: Contest | None = None  # the set that the last promotion replaced
    used: tuple[str, ...] = ()  # the chats of challengers' tests that have ended; a search may now learn from them
    labels: str = ""  # marks the labels and settings of the last run that left nothing to do
    searched: str = ""  # and the mistakes that the last search had

    def views(self) -> Iterator[ChallengerView]:
        yield from [self.challenger.view()] if self.challenger else ()
        yield from [self.previous.view(returning=True)] if self.previous else ()

    def against(self, active: dict[Role, str]) -> "Contests":
        """Without a test that was made against other overlays than these."""
        void = [
            name
            for name in ("challenger", "previous")
            if (one := getattr(self, name)) and one.candidate.parents != active
        ]
        return (self.without_challenger() if "challenger" in void else self).model_copy(update=dict.fromkeys(void))

    def without_challenger(self) -> "Contests":
        tested = self.challenger.pairs if self.challenger else ()
        return self.model_copy(update={"challenger": None, "used": tuple(dict.fromkeys((*self.used, *tested)))})


def _path(home: Path) -> Path:
    return runtime_dir(home) / "evaluator" / "contests.json"


def read_contests(home: Path) -> Contests:
    return load(_path(home), Contests) or Contests()


def save_contests(home: Path, contests: Contests) -> None:
    save(_path(home), contests)


def challengers(home: Path) -> tuple[ChallengerView, ...]:
    """For showing. An overlay that was edited by hand since ends the tests against it."""
    contests, overlays = read_contests(home), read_overlays(home)
    standing = contests.challenger or contests.previous
    in_force = overlays.under(standing.candidate.kernel_hash) if standing else overlays
    return tuple(contests.against(in_force.texts).views())
