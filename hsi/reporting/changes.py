"""The report's changes: which to show, how each ended, and what they did to the size of every prompt."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hsi.domain.change import Change, Edit
from hsi.domain.decision import because
from hsi.domain.episode import Episode
from hsi.domain.errors import HsiError
from hsi.domain.knowledge import SKILL_FILE, STORES, Knowledge, body_offset, described
from hsi.domain.outcome import Outcome
from hsi.host.knowledge.memory import memory_path
from hsi.reporting.inbox import for_agents_md
from hsi.reporting.line import brief
from hsi.reporting.results import ChangeView
from hsi.reporting.views.words import command
from hsi.sources.watcher import remains, undone
from hsi.store.files import Stored, load, runtime_dir, save


class _Verdicts(Stored):
    reached: dict[str, tuple[str, float]] = {}  # by episode: its verdict, and since when


def verdict_times(home: Path, outcomes: Mapping[str, Outcome], now: float) -> dict[str, float]:
    """When each change got its verdict. One that no single event decided dates from the report that first saw it."""
    path, known = runtime_dir(home) / "ledgers" / "verdicts.json", _Verdicts().reached
    with suppress(HsiError):  # all that is lost is that some changes are shown once more
        known = (load(path, _Verdicts) or _Verdicts()).reached
    reached = dict(known)
    for id, outcome in outcomes.items():
        if outcome.verdict == "pending":
            reached.pop(id, None)
        elif id not in known or known[id][0] != outcome.verdict:
            dated = outcome.at and outcome.cause not in (None, "undone_by_hand")
            reached[id] = (outcome.verdict, outcome.at if dated else now)
    if reached != known:
        with suppress(OSError):
            save(path, _Verdicts(reached=reached))
    return {id: at for id, (_, at) in reached.items()}


def view(
    episode: Episode, outcome: Outcome, episodes: Sequence[Episode], since: float, knowledge: Knowledge
) -> ChangeView:
    change, reverted = episode.change, outcome.verdict == "reverted"
    no_undo = "" if reverted else _why_no_undo(episode, knowledge)
    return ChangeView(
        suggestion=for_agents_md(episode),
        id=episode.id,
        at=episode.at,
        kind=change.kind,
        target=change.target,
        evidence=because(episode.evidence, episode.decision),
        diff=change.diff,
        outcome=outcome,
        rehearsal=episode.rehearsal,
        earlier=episode.at < since,
        followed_up_at=followed_up_at(episode, outcome, episodes),
        files=tuple(dict.fromkeys(filter(None, (_file(edit, knowledge) for edit in change.edits)))),
        text=_gist(change),
        undo="" if reverted or no_undo else command("undo", episode.id),
        no_undo=no_undo,
        remains=tuple(remains(episode, knowledge)) if reverted else (),
    )


def _why_no_undo(episode: Episode, knowledge: Knowledge) -> str:
    if episode.change.target == "external":
        return "only the memory provider's own tools can remove it"
    if undone(episode, knowledge) or not episode.change.inverse(knowledge):
        replaced = any(edit.removed for edit in episode.change.without_compaction().edits)
        return "its text has been changed since" + "; the diff has the old text" * replaced
    return ""


def _file(edit: Edit, knowledge: Knowledge) -> str:
    if edit.place != "skill":
        return "" if edit.place == "external" else str(memory_path(edit.place))
    skill = knowledge.skill(edit.skill)
    return os.path.join(os.path.dirname(skill.path), edit.file) if skill else f"{edit.skill}/{edit.file} (not in use)"


def _gist(change: Change) -> str:
    edits = change.without_compaction().edits
    added = next((edit.added for edit in edits if edit.added), "")
    text = added or next((edit.removed for edit in edits if edit.removed), "")
    return "took out: " * (not added) + brief(text[body_offset(text) :] or text, 300)


def followed_up_at(episode: Episode, outcome: Outcome, episodes: Sequence[Episode]) -> float | None:
    if outcome.verdict != "recurred" and outcome.cause != "objected":
        return None
    target, after = episode.change.target, max(episode.at, outcome.at)
    later = [other for other in episodes if other.at > after and other.change.target == target]
    if not target.startswith("skill:"):  # a store holds many unrelated entries
        ours = {edit.after for edit in episode.change.edits if edit.after}
        later = [other for other in later if any(edit.before in ours for edit in other.change.edits)]
    return later[0].at if later else None


def saved_chars(move: Episode) -> int:
    """What a prompt is spared by a procedure's move into a skill. A new skill adds its line to the index."""
    saved = 0
    for edit in move.change.edits:
        if edit.place in STORES:
            saved += len(edit.before or "") - len(edit.after or "")
        elif edit.place == "skill" and edit.file == SKILL_FILE and edit.before is None:
            saved -= len(f"    - {edit.skill}: {described(edit.after or '')}\n")
    return saved


def new_facts(episode: Episode) -> list[str]:
    """Moving or rewording what was stored teaches nothing."""
    if episode.evidence.note or episode.change.kind not in ("add", "replace"):
        return []
    return [edit.added for edit in episode.change.without_compaction().memory_edits if edit.added]
