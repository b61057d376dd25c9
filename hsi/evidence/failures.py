"""Failed tool calls, clustered by signature, each with its context and the step that then worked."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hsi.domain.evidence import Evidence, Failure, Strength
from hsi.domain.knowledge import Knowledge
from hsi.domain.outcome import Observation
from hsi.domain.session import Event, Session
from hsi.domain.text import likeness
from hsi.domain.value import digest
from hsi.evidence.attribution import command_match, loaded_skills, states
from hsi.observe.redact import clip
from hsi.text import shell

LOOKAHEAD = 12  # events after a failure in which its recovery is sought
MAX_COMMAND = 600
_VARIABLE = re.compile(r"(?:~|\.)?/[\w./-]+|\b[0-9a-f]{8,}\b|\d+", re.ASCII)
_COMPLAINT = re.compile(r"error|fatal|unknown|invalid|not found|no such|denied|fail|エラー|错误|오류", re.IGNORECASE)


def error_line(output: str) -> str:
    """The line that says what went wrong: the last complaint, or else the last line."""
    lines = [line for line in output[-1500:].splitlines() if line.strip()]
    return next((line for line in reversed(lines) if _COMPLAINT.search(line)), lines[-1] if lines else "").strip()


def signature(event: Event) -> str:
    """The same for the same trouble, whatever the paths, numbers and ids of that day."""
    what = shell.shape(event.args["command"]) if is_shell(event) else event.tool
    return digest(what, _VARIABLE.sub("#", error_line(event.text)[:200]).casefold())


def is_shell(event: Event) -> bool:
    return event.kind == "tool" and isinstance(event.args.get("command"), str)


def loaded_name(event: Event) -> str:
    return str(event.args.get("name", "")) if event.tool == "skill_view" and not event.failed else ""


@dataclass(slots=True)
class _Occurrence:
    """Unredacted, and only as much of the chat as the evidence will show."""

    event: Event
    loaded: tuple[str, ...]
    request: str
    steps_before: list[str]
    candidates: list[str]  # for the step that then worked, likeliest first
    prerequisite: str = ""

    @property
    def cure(self) -> str:
        """What the fix brought that the failed command lacked."""
        if self.prerequisite or not self.candidates:
            return shell.shape(self.prerequisite)
        if not is_shell(self.event):
            return self.event.tool
        return " ".join(sorted(set(self.candidates[0].split()) - set(shell.command_of(self.event).split())))


@dataclass(slots=True)
class Cluster:
    signature: str
    shown: _Occurrence
    chats: dict[str, None] = field(default_factory=dict)
    count: int = 0
    last_at: float = 0.0
    chats_by_cure: dict[str, set[str]] = field(default_factory=dict)
    passed_unchanged: bool = False
    days: Counter[int] = field(default_factory=Counter)

    @property
    def id(self) -> str:
        """Changes, and so reopens the decision, when a recovery appears or the trouble spreads to more chats."""
        spread = min(len(self.chats), 8).bit_length()
        recovery = shell.shape(self.shown.candidates[0]) if self.shown.candidates else ""
        flags = sorted(
            word.partition("=")[0] for word in shell.command_of(self.shown.event).split() if word[:2] == "--"
        )
        return digest(self.signature, recovery, *flags, str(spread), str(bool(self.shown.loaded)))

    @property
    def score(self) -> float:
        fixed = bool(self.shown.candidates) and not self.passed_unchanged
        return 1 + 4 * fixed + 2 * (fixed and bool(self.shown.loaded)) + min(len(self.chats) - 1, 4) / 2

    def observation(self, knowledge: Knowledge) -> Observation:
        event = self.shown.event
        return Observation(
            signature=self.signature,
            strength=self.evidence(knowledge).strength,
            summary=f"{clip(shell.command_of(event), 120)}: {error_line(clip(event.text, 400))[:160]}",
            days={time.strftime("%Y-%m-%d", time.gmtime(day * 86_400)): n for day, n in sorted(self.days.items())},
        )

    def evidence(self, knowledge: Knowledge) -> Evidence:
        shown = self.shown
        failure = Failure(
            signature=self.signature,
            tool=shown.event.tool,
            command=clip(shell.command_of(shown.event), MAX_COMMAND),
            error=clip(shown.event.text.strip(), 400),
            request=clip(shown.request, 400),
            steps_before=tuple(clip(step, 200) for step in shown.steps_before),
            passed_unchanged=self.passed_unchanged,
            fixed_alike=len(self.chats_by_cure.get(shown.cure, ())) > 1,
            count=self.count,
        )
        evidence = Evidence(
            kind="failure",
            id=self.id,
            score=self.score,
            at=self.last_at,
            chats=tuple(self.chats)[-20:],
            loaded=shown.loaded,
        )
        skills = loaded_skills(evidence, knowledge)
        # Carrying on with the skill's next step is not a recovery, unless the skill never gave the failed one.
        at_fault = [s for s in skills if (match := command_match(failure, s)) and match.kind == "verbatim"]
        candidates = [
            step
            for step in shown.candidates
            if shell.shape(step) == shell.shape(failure.command) or not any(states(s, step) for s in at_fault)
        ]
        if shown.prerequisite and failure.fixed_alike:
            found = {"recovery": clip(shown.prerequisite, MAX_COMMAND), "prerequisite": True, "passed_unchanged": False}
            failure = failure.model_copy(update=found)
        elif candidates:
            failure = _with_recovery(failure, clip(candidates[0], MAX_COMMAND), knowledge)
        strength: Strength = "weak"
        if failure.recovery and not failure.passed_unchanged:
            stated = any((match := command_match(failure, s)) and match.states_command for s in skills)
            strength = "strong" if stated or len(self.chats) > 2 else "medium" if len(self.chats) > 1 else "weak"
        return evidence.model_copy(update={"failure": failure, "strength": strength})


def _with_recovery(failure: Failure, recovery: str, knowledge: Knowledge) -> Failure:
    """Agents chain steps that a skill gives one by one. Then the lesson is the one step that was changed."""
    failed, worked = shell.unfiltered(failure.command), shell.unfiltered(recovery)
    steps = shell.chained(failed)
    as_a_chain = len(steps) > 1 and any(states(skill, failed) for skill in knowledge.skills)
    before = failure.steps_before
    if not as_a_chain and (changed := shell.differing(failed, worked)):
        before, (failed, worked) = (*before, *steps[: steps.index(changed[0])]), changed
    if "\n" in worked:  # a script is no step to put into a skill
        return failure
    return failure.model_copy(update={"command": failed, "recovery": worked, "steps_before": before})


class FailureClusters:
    """Fed one session at a time, oldest first."""

    def __init__(self) -> None:
        self._clusters: dict[str, Cluster] = {}
        self._by_command: dict[str, Cluster] = {}

    def __iter__(self) -> Iterator[Cluster]:
        return iter(self._clusters.values())

    def add(self, session: Session) -> None:
        loaded: dict[str, None] = {}
        steps: list[str] = []
        request = ""
        for index, event in enumerate(session.events):
            if event.kind in ("user", "context"):
                # A short follow-up such as "try again" does not say what the job is.
                request = f"{request[-300:]}\n{event.text}".strip() if len(event.text) < 40 else event.text
            elif event.kind != "tool" or event.by_review:
                continue
            elif name := loaded_name(event):
                loaded[name] = None
            elif event.failed:
                found = _Occurrence(event, tuple(loaded)[-6:], request, steps[-4:], [])
                _seek_recovery(found, session.events[index + 1 : index + 1 + LOOKAHEAD])
                self._count(found, session.id)
            elif is_shell(event):
                steps.append(event.args["command"])
                if cluster := self._by_command.get(event.args["command"].strip()):
                    cluster.passed_unchanged = True

    def _count(self, found: _Occurrence, chat: str) -> None:
        key = signature(found.event)
        cluster = self._clusters.setdefault(key, Cluster(key, found))
        cluster.count += 1
        cluster.days[int(found.event.at // 86_400)] += 1
        cluster.chats[chat] = None
        cluster.last_at = max(cluster.last_at, found.event.at)
        if cure := found.cure:
            cluster.chats_by_cure.setdefault(cure, set()).add(chat)
        if _worth(found) >= _worth(cluster.shown):
            self._by_command.pop(shell.command_of(cluster.shown.event), None)
            cluster.shown, cluster.passed_unchanged = found, False
            self._by_command[shell.command_of(found.event)] = cluster


def _worth(found: _Occurrence) -> tuple[bool, bool]:
    return bool(found.candidates or found.prerequisite), bool(found.loaded)


def _seek_recovery(found: _Occurrence, following: list[Event]) -> None:
    failed = found.event
    if not is_shell(failed):
        retry = next((e for e in following if e.tool == failed.tool and not e.failed), None)
        if retry and retry.args.keys() != failed.args.keys():  # other values alone are that job's data, not a lesson
            found.candidates = [shell.command_of(retry)]
        return
    command = shell.command_of(failed)
    hints, edited = failed.text[-1500:], False
    between: list[str] = []
    ranked: list[tuple[float, str]] = []
    for event in following:
        if event.kind == "user":
            hints += event.text[:1500]
        if event.kind != "tool" or event.failed:
            continue
        if not is_shell(event):
            edited |= event.tool in ("patch", "write_file")
            continue
        step = shell.command_of(event)
        if step == command:
            found.prerequisite = between[-1] if len(between) == 1 and not edited else ""
            return
        if shell.is_probe(step):
            hints += event.text[:1500]
        elif (closeness := _closeness(command, step, hints)) > 0:
            ranked.append((closeness - 0.1 * len(ranked), step))
        if not shell.only_looks(step):
            between.append(step)
    found.candidates = [step for _, step in sorted(ranked, reverse=True)[:3]]


def _closeness(failed: str, step: str, hints: str) -> float:
    """Above zero when `step` plausibly does the job that `failed` was meant to do."""
    if len(step) > MAX_COMMAND:
        return 0
    old, new = (shell.core(text).replace("=", " ").split() for text in (failed, step))
    if not old or not new:
        return 0
    shared = likeness(set(old[1:]), set(new[1:]))
    if shell.program(failed) == shell.program(step):
        hinted = len(new) > 1 and new[1] in hints
        return 1 + shared + (shell.shape(failed) == shell.shape(step)) if shared or hinted or len(old) < 3 else 0
    if shell.only_looks(step):
        return 0
    files = {word for word in old[1:] if "." in word or "/" in word}
    same_files = len(files) > 1 and files <= set(new)
    return shared + 0.5 if shared >= 0.5 or same_files or (len(new[0]) > 2 and new[0] in hints) else 0
