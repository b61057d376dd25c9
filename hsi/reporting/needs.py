"""What needs the user. Each need says what it is about, and what to do."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from hsi.domain.episode import Episode
from hsi.domain.feedback import Item
from hsi.domain.finding import Finding
from hsi.domain.knowledge import Knowledge, unstamped
from hsi.domain.outcome import Outcome
from hsi.host.knowledge.writes import pending_approvals
from hsi.reporting.alarms import APPROVE, MAKE_ROOM, RAISE_BUDGET
from hsi.reporting.results import ChangeView, Need
from hsi.reporting.views import words
from hsi.sources.watcher import remains
from hsi.store.reviewed import Resting
from hsi.store.runs import RunLine


def stoppages(knowledge: Knowledge, runs: Sequence[RunLine]) -> Iterator[Need]:
    if approvals := pending_approvals():
        yield Need(kind="approval", what=f"Writes await your approval ({approvals})", remedy=APPROVE)
    for store, cause in knowledge.closed.items():
        if "is turned off" not in cause:  # a store that the user turned off is no problem
            yield Need(kind="closed_store", what=f"{words.place(store)} takes no writes", remedy=cause)
    if lost := sum(run.aged_out for run in runs if not run.dry_run):
        yield Need(kind="aged_out", what=f"Evidence aged out before any run reached it ({lost})", remedy=RAISE_BUDGET)


def left_open(resting: Mapping[str, Resting], lessons: Mapping[str, Item], knowledge: Knowledge) -> Iterator[Need]:
    """Both are by the id of the evidence. What has no lesson to answer, and rests for one reason, is one need."""
    waiting, asking = defaultdict[str, list[str]](list), defaultdict[tuple[str, str], list[str]](list)
    for key, item in sorted(resting.items(), key=lambda pair: -pair[1].at):
        if item.waits:
            waiting[item.target].append(item.because)
        elif item.needs_user and key in lessons:
            yield _lesson(item, lessons[key], knowledge)
        elif item.needs_user:
            asking[item.target, item.reason].append(item.because)
    for store, facts in waiting.items():
        what = f"{'A fact waits' if len(facts) == 1 else 'Facts wait'} for room in the full {words.place(store)}"
        yield Need(kind="waiting_fact", what=what, because=tuple(dict.fromkeys(facts)), remedy=MAKE_ROOM)
    for (target, reason), because in asking.items():
        quoted = tuple(dict.fromkeys(filter(None, because)))
        yield Need(kind="decision", what=_yours(target), because=quoted, remedy=reason)


def _yours(target: str) -> str:
    named = target and not target.startswith(("skills:", "note:"))
    return f"Left for you to decide: {words.place(target)}" if named else "Left for you to decide"


def _lesson(rests: Resting, item: Item, knowledge: Knowledge) -> Need:
    what, remedy = _yours(rests.target), rests.reason
    if (skill := knowledge.skill(rests.target.removeprefix("skill:"))) and skill.protection:
        what = f"A lesson for {skill.name}, which is protected ({skill.protection.replace('_', ' ')})"
        unpin = f"run `hermes curator unpin {skill.name}` and the next run writes it, or "
        remedy = f"{unpin * (skill.protection == 'pinned')}add to {words.path(skill.path)}: {item.lesson}"
    commands = (words.command("reject", item.id),)
    return Need(kind="decision", what=what, because=(item.words,), remedy=remedy, id=item.id, commands=commands)


def decay(findings: Sequence[Finding], knowledge: Knowledge) -> Iterator[Need]:
    """The findings that cost something now. The others are only listed under Health."""
    for finding in findings:
        because = (finding.why,)
        if finding.kind == "contradiction":
            yield Need(kind="contradiction", what="Two entries disagree", because=because, remedy=finding.remedy)
        elif finding.kind == "store_nearly_full" and finding.reference not in knowledge.closed:
            what = f"{words.place(finding.reference)} is nearly full"
            yield Need(kind="full_store", what=what, because=because, remedy=finding.remedy)
    broken = [one for one in findings if one.certain and one.skill and one.kind != "long_description"]
    for group in words.finding_groups(broken):
        places = tuple(f"{words.problem(one)} ({words.path(one.path)}:{one.line})" for one in group.findings)
        remedies = {one.remedy for one in group.findings}
        remedy = remedies.pop() if len(remedies) == 1 else "the page and `--json` give the remedy of each, under Health"
        yield Need(kind="finding", what=group.title, because=places, remedy=remedy)


def gone_wrong(changes: Iterable[ChangeView]) -> Iterator[Need]:
    for change in changes:
        objected = change.outcome.cause == "objected"
        state = "that you objected to is still there" if objected else "did not hold"
        later = "" if objected else "the next `improve` looks at it again; or "
        yield Need(
            kind="recurred",
            what=f"A change to {words.place(change.target)} {state}",
            because=(change.text, words.verdict(change)),
            remedy=f"{later}edit {', '.join(map(words.path, change.files)) or 'it yourself'}",
            id=change.id,
            commands=(change.undo,) if change.undo else (),
        )


def dealt_with(episode: Episode, outcome: Outcome, knowledge: Knowledge) -> bool:
    """Whether the text of a change that went wrong is gone, or its skill was edited afterwards."""
    edits = episode.change.without_compaction().edits
    if any(edit.added and edit.place != "external" for edit in edits) and not remains(episode, knowledge):
        return True
    for edit in edits if outcome.cause != "objected" else ():
        skill = knowledge.skill(edit.skill)
        if skill and unstamped(skill.files.get(edit.file, "")) != unstamped(edit.after or ""):
            with suppress(OSError):
                return os.path.getmtime(os.path.join(os.path.dirname(skill.path), edit.file)) > outcome.at
    return False
