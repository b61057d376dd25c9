"""Scans skills and memory for decay, and keeps the ledgers behind that. No model.

The checks are imported when a scan starts, so that `status` pays only for `last_scan`.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from hsi.domain.finding import Finding
from hsi.domain.knowledge import STORES, Knowledge
from hsi.domain.settings import Settings
from hsi.store.health import Dates, Health, StoreUse, last_scan, read_dates, save_scan

if TYPE_CHECKING:
    from hsi.domain.decision import Proposal
    from hsi.domain.lesson import Bearing
    from hsi.sources.authors import AgentWrites

__all__ = ["Health", "StoreUse", "last_scan", "scan", "update_notes", "verified_dates"]

NEW_SECONDS = 86_400  # scans run every few hours, and a daily reader should still see what is new


def scan(home: Path, settings: Settings, knowledge: Knowledge | None = None, *, save: bool = True) -> Health:
    """`home` is the current Hermes home. Without `save`, nothing is written."""
    from hsi.health.memory import used
    from hsi.health.skills import index_chars, skill_findings
    from hsi.host.knowledge.pages import read_pages
    from hsi.host.knowledge.snapshot import read_knowledge

    now, knowledge, dates = time.time(), knowledge or read_knowledge(settings), read_dates(home)
    pages, around = read_pages(home, knowledge.skills, settings, now)
    found = [*skill_findings(pages, around), *_memory_findings(home, knowledge, now, save)]
    first_seen = {finding.id: dates.first_seen.get(finding.id, now) for finding in found}
    rules = set(settings.silenced)
    shown = [
        finding.model_copy(update={"new": now - first_seen[finding.id] < NEW_SECONDS})
        for finding in found
        if not finding.silenced_by(rules)
    ]
    shown.sort(key=lambda one: (not one.new, not one.certain, one.kind == "long_description", one.skill, one.line))
    health = Health(
        findings=tuple(shown),
        silenced=len(found) - len(shown),
        skills_checked=len(pages),
        at=now,
        stores=tuple(
            StoreUse(store=store, used=used(knowledge, store), limit=knowledge.limits[store]) for store in STORES
        ),
        index_chars=index_chars(pages),
    )
    if save:
        names, broken = [skill.name for skill in knowledge.skills], {one.skill for one in found if _breaks(one)}
        clean = {name: at for name in names if (at := dates.clean.get(name) if name in broken else now)}
        save_scan(home, health, Dates(first_seen=first_seen, clean=clean), _notices(shown))
    return health


def verified_dates(home: Path) -> dict[str, date]:
    """By skill, the day of its last clean scan."""
    return {name: date.fromtimestamp(at) for name, at in read_dates(home).clean.items()}


def update_notes(
    home: Path,
    knowledge: Knowledge,
    proposals: "Sequence[Proposal]",
    writes: "AgentWrites | None",
    bearings: "Sequence[Bearing]",
    now: float,
) -> None:
    """Records what a run learned about memory entries. `knowledge` is as the run left it."""
    from hsi.health.records import followed, with_answers, with_authors, with_bearings
    from hsi.store.notes import read_notes, save_notes

    records = with_authors(followed(read_notes(home), knowledge, now), knowledge, writes.notes if writes else {})
    records = with_bearings(with_answers(records, knowledge, proposals, now), bearings)
    save_notes(home, records, writes.deleted(knowledge, now) if writes else ())


def _memory_findings(home: Path, knowledge: Knowledge, now: float, save: bool) -> list[Finding]:
    from hsi.health.memory import memory_findings
    from hsi.health.records import followed
    from hsi.host.knowledge.pages import read_memory_file
    from hsi.store.notes import read_notes, save_notes
    from hsi.store.outcomes import saved_outcomes

    before = read_notes(home)
    records = followed(before, knowledge, now)
    if save and records != before:
        save_notes(home, records)
    files = {store: read_memory_file(store) for store in STORES}
    return list(memory_findings(knowledge, records, files, saved_outcomes(home).last_worked, now))


def _breaks(finding: Finding) -> bool:
    """A description matters when a skill is chosen; it does not make the steps any less sound."""
    return finding.certain and bool(finding.skill) and finding.kind != "long_description"


def _notices(findings: list[Finding]) -> dict[str, str]:
    by_skill = defaultdict(list)
    for finding in filter(_breaks, findings):
        by_skill[finding.skill].append(finding)
    notices = {}
    for skill, (first, *rest) in by_skill.items():
        about, more = f" ({first.reference:.100})" * bool(first.reference), f", and {len(rest)} more" * bool(rest)
        notices[skill] = f"The last health scan found a problem at line {first.line}: {first.why}{about}{more}."
    return notices
