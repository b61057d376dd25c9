"""The report's wording, which the terminal, the Markdown note and the page share."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hsi.domain.calibration import ChallengerView
from hsi.domain.feedback import SHORT_ID, Item, Verb
from hsi.domain.finding import Finding
from hsi.reporting.line import brief, count
from hsi.reporting.results import CalibrationView, Carried, ChangeView, FailureTrend, ReportResult, ReviewView, Trends

SILENCE = "To silence a finding, add its id, kind or skill to the setting `silenced`."
NOTHING_YET = "Nothing learned yet. `hermes self-improvement improve --dry-run` shows what your chats would teach."
SAID_TWICE = "Did you have to say this twice?"
LEFT_OUT = "Was it right to leave this out?"
BY_A_MODEL = "as a model reads your chats"
STORE_FILES = {"memory": "MEMORY.md", "user": "USER.md"}
_LISTED_FINDINGS = 4  # of one kind; more become one line
# Starts as a command does: in Obsidian, a span that starts with `=` or `$=` is run by Dataview.
_CODE = re.compile(r"(?<![^\s(“])`([\w./~-][^`\n]*)(?<!\s)`(?![^\s.,;:!?)”])")
_REHEARSED = {"passed": "passed", "failed": "failed", "not_rehearsable": "not possible"}
_DONE = {
    "patch": "Patched",
    "create": "Created",
    "merge": "Merged a twin into",
    "archive": "Archived",
    "add": "Added to",
    "replace": "Updated",
    "remove": "Removed from",
    "move": "Moved an entry to",
    "memory_to_skill": "Moved a procedure into",
    "restore": "Restored",
}


def prose_and_code(text: str) -> list[str]:
    """Prose at even places, and what stood in backticks at odd ones.

    Errors and commands bring backticks of their own. Unless every one pairs up plainly, all of it is prose.
    """
    parts = _CODE.split(text)
    return [text] if any("`" in prose for prose in parts[::2]) else parts


def command(verb: Verb, id: str) -> str:
    return f"/self-improvement {verb} {id[:SHORT_ID]}"


def path(file: str) -> str:
    own = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", file.removeprefix(own)) if file.startswith(own) else file


def period(hours: float) -> str:
    if hours > 48 and hours % 24 == 0:
        return f"{hours / 24:,.0f} days"
    return "hour" if hours == 1 else f"{hours:g} hours"


def when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def headline(result: ReportResult) -> str:
    made, moved = sum(not c.earlier for c in result.changes), sum(c.earlier for c in result.changes)
    parts = [count(made, "change") if made else "no changes"]
    parts += [count(moved, "new verdict")] if moved else []
    if needs := len(result.needs_user):
        parts.append(f"{count(needs, 'thing')} {'needs' if needs == 1 else 'need'} you")
    return ", ".join(parts)


def repeats(result: ReportResult) -> str:
    if not result.repeats:
        return ""
    *before, now = result.repeats
    weeks = ", ".join(f"{week.repeats:,} in {week.chats:,}" for week in reversed(before))
    this_week = f"{count(now.repeats, 'time')} in {count(now.chats, 'chat')} this week"
    return f"You had to repeat yourself {this_week}, {BY_A_MODEL}" + f". The weeks before: {weeks}" * bool(before)


def all_time(result: ReportResult) -> str:
    counts = ", ".join(f"{number:,} {verdict}" for verdict, number in result.verdicts.items() if number)
    return f"All changes so far: {counts}" if counts else NOTHING_YET


def done(change: ChangeView) -> str:
    return _DONE.get(change.kind, change.kind)


def place(target: str) -> str:
    return "external memory" if target == "external" else STORE_FILES.get(target, target.removeprefix("skill:"))


def verdict(change: ChangeView) -> str:
    outcome = change.outcome
    quote = outcome.objection.text if outcome.objection else outcome.quote
    again = f"; changed again on {when(change.followed_up_at)[:10]}" if change.followed_up_at else ""
    left = f"; in the file now: {brief(' '.join(change.remains))}" if change.remains else ""
    return outcome.summary + f": “{quote}”" * bool(quote) + again + left


def by_place(changes: Sequence[ChangeView]) -> dict[str, list[ChangeView]]:
    """Skills by name, after the memory files."""
    found = defaultdict[str, list[ChangeView]](list)
    for change in sorted(changes, key=lambda change: (change.target.startswith("skill:"), change.target)):
        found[place(change.target)].append(change)
    return found


def unlearned(item: Item) -> str:
    state = {"hint": "", "queued": "put off: "}.get(item.status, f"{item.status}: ")  # a hint's reason says what it is
    return state + item.reason + " (in a dry run)" * item.preview


def review(result: ReportResult) -> str:
    writes = result.review
    unloaded, repeating = sum(map(_never_loaded, writes)), sum(write.repeats for write in writes)
    added = f"{count(len(writes), 'addition')}, {count(sum(write.chars for write in writes), 'character')}"
    return f"{added}: {unloaded:,} never loaded, {repeating:,} repeating something else (as a model reads it)"


def review_faults(write: ReviewView) -> list[str]:
    return ["never loaded"] * _never_loaded(write) + ["repeats something else"] * write.repeats


def worst_first(writes: Sequence[ReviewView]) -> list[ReviewView]:
    """Those that can be tidied, then those with a fault."""
    return sorted(writes, key=lambda write: (not write.tidy, not review_faults(write)))


def _never_loaded(write: ReviewView) -> bool:
    return write.target.startswith("skill:") and not write.loaded  # memory is in every prompt


def rehearsal(change: ChangeView) -> str:
    """Only a skill can be rehearsed, so for memory there is nothing to say."""
    tried = change.rehearsal if change.target.startswith("skill:") else None
    return f"{_REHEARSED[tried.verdict]}: {tried.summary}" if tried else ""


def runs(trends: Trends) -> str:
    now = trends.period
    extras = [f"{now.failed} failed"] * bool(now.failed) + [count(now.dry_runs, "dry run")] * bool(now.dry_runs)
    extras += [count(now.calibrations, "calibration")] * bool(now.calibrations)
    also = f" ({', '.join(extras)})" if extras else ""
    waiting = f", {count(now.backlog, 'item')} in the backlog" if now.backlog else ""
    found = f"{count(now.buckets['apply'], 'real change')} from {count(now.candidates, 'candidate')}"
    return f"{count(now.runs, 'run')}{also}: {found}{waiting}" if now.runs else f"No runs{also}"


def buckets(result: ReportResult) -> str:
    now, before = result.trends.period, result.trends.previous
    if not now.runs:
        return ""
    parts = []
    for bucket in ("defer", "skip", "block"):
        step = now.buckets[bucket] - before.buckets[bucket]
        trend = "" if not before.runs else f" ({step:+})" if step else " (same)"
        parts.append(f"{bucket} {now.buckets[bucket]:,}{trend}")
    return ", ".join(parts) + (f", against the {period(result.since_hours)} before" if before.runs else "")


def failure(trend: FailureTrend) -> str:
    seen = f"{count(sum(trend.days.values()), 'time')}, last on {max(trend.days)}"
    if not trend.changes:
        return f"{seen}; no change answers it"
    last = trend.changes[-1]
    return f"{seen}; {place(last.target)} changed on {last.day} ({last.verdict})"


def saving(carried: Carried) -> str:
    if not carried.moved_procedures:
        return ""
    effect = f"{'saves' if carried.saved_chars >= 0 else 'costs'} {count(abs(carried.saved_chars), 'character')}"
    return f"Moving {count(carried.moved_procedures, 'procedure')} into skills {effect} a prompt"


def challenger(view: ChallengerView) -> str:
    which = "The overlays from before the last promotion are" if view.returning else "New overlays are"
    return f"{which} on trial, {view.progress:.0%} of the way to taking over"


def asked(item: Item) -> str:
    return LEFT_OUT if "keep" in item.actions else SAID_TWICE


def question(item: Item) -> tuple[str, str]:
    if asked(item) == LEFT_OUT:
        return f"You said: {item.words}", f"Left out: {item.lesson}"
    return f"Missed at first: {item.words}", f"Learned only later: {item.lesson}"


def in_inbox(changes: int, questions: int) -> str:
    return " and ".join(count(n, noun) for n, noun in ((changes, "change"), (questions, "question")) if n)


def calibration(line: CalibrationView) -> str:
    if line.before is None or line.after is None:
        return ""
    return f"{line.before:.0%} → {line.after:.0%} of the cases tested"


@dataclass(frozen=True)
class FindingGroup:
    """One finding, or many of one kind."""

    findings: tuple[Finding, ...]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def title(self) -> str:
        kind = self.first.kind.replace("_", " ").capitalize()
        if len(self.findings) == 1:
            return f"{kind} in {_owner(self.first)}"
        owners = list(dict.fromkeys(map(_owner, self.findings)))
        more = f" and {len(owners) - 3:,} more" if len(owners) > 3 else ""
        return f"{kind} ×{len(self.findings):,} in {', '.join(owners[:3])}{more}"

    @property
    def tags(self) -> Iterator[str]:
        if new := sum(finding.new for finding in self.findings):
            yield "new" if new == len(self.findings) else f"{new:,} new"
        if not any(finding.certain for finding in self.findings):
            yield "possible"


def problem(finding: Finding) -> str:
    named = not finding.reference or finding.reference[:40] in finding.why
    return finding.why if named else f"{brief(finding.reference)}: {finding.why}"


def _owner(finding: Finding) -> str:
    return finding.skill or re.split(r"[/\\]", finding.path)[-1] or "memory"


def finding_groups(findings: Sequence[Finding]) -> list[FindingGroup]:
    by_kind = defaultdict[str, list[Finding]](list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    groups = [
        FindingGroup(tuple(part))
        for same in by_kind.values()
        for part in ([same] if len(same) > _LISTED_FINDINGS else [[finding] for finding in same])
    ]
    return sorted(groups, key=lambda g: (not any(f.new for f in g.findings), not any(f.certain for f in g.findings)))


def health(result: ReportResult) -> str:
    found = result.health
    silenced = f", {found.silenced:,} silenced" if found.silenced else ""
    findings = count(len(found.findings), "finding") if found.findings else "No findings"
    return f"{findings} in {count(found.skills_checked, 'skill')} and memory{silenced}"
