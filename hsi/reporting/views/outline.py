"""The report as sections of items, from which the terminal view and the Markdown note are both written."""

from collections.abc import Iterator
from dataclasses import dataclass

from hsi.reporting.line import Style, brief, cost, count
from hsi.reporting.results import ChangeView, ReportResult
from hsi.reporting.views import words

_QUOTED = 5  # of the things behind one need
_UNINDEXED = 5  # changes; more get an index


@dataclass(frozen=True)
class Item:
    text: str
    details: tuple[str, ...] = ()
    diff: str = ""
    after: tuple[str, ...] = ()  # what is said below the diff
    style: Style = ""


def outline(result: ReportResult) -> dict[str, list[Item]]:
    """By title, in the order of what a person wants to know, and without the empty ones."""
    sections = {
        "Needs you": list(_needs(result)),
        "Changes by skill": list(_index(result)),
        "Learned": [_change(change) for change in result.changes if not change.earlier],
        "New verdicts on earlier changes": [_change(change) for change in result.changes if change.earlier],
        "Did not hold": list(map(_not_held, result.not_held)),
        "Not learned": [
            Item(brief(item.words, 300), (words.unlearned(item), words.command("keep", item.id)))
            for item in result.not_learned
        ],
        "Hermes's own review": list(_review(result)),
        "Calibration": [Item(words.challenger(view), (view.summary, *view.changes)) for view in result.challengers],
        "Runs and cost": list(_runs(result)),
        "Recurring failures": [
            Item(brief(trend.summary, 160), (words.failure(trend),))
            for trend in result.failures
            if not trend.changes  # the others are told with their change
        ],
        "Health": list(_health(result)),
        "Every prompt carries": list(_carried(result)),
    }
    return {title: items for title, items in sections.items() if items}


def _change(change: ChangeView) -> Item:
    after = [
        f"rehearsal {words.rehearsal(change)}" * bool(words.rehearsal(change)),
        f"{change.outcome.verdict}: {words.verdict(change)}",
        change.suggestion,
        f"in {', '.join(map(words.path, change.files))}" * bool(change.files),
        _undo(change),
    ]
    because = (f"because {brief(change.evidence, 400)}",)
    return Item(_title(change), because, change.diff, tuple(filter(None, after)), "heading")


def _title(change: ChangeView) -> str:
    return f"{words.done(change)} {words.place(change.target)} ({words.when(change.at)})"


def _undo(change: ChangeView) -> str:
    return f"to undo it: {change.undo}" if change.undo else change.no_undo and f"cannot be undone: {change.no_undo}"


def _not_held(change: ChangeView) -> Item:
    details = (brief(change.text), f"{change.outcome.verdict}: {words.verdict(change)}", _undo(change))
    return Item(_title(change), tuple(filter(None, details)))


def _index(result: ReportResult) -> Iterator[Item]:
    if len(result.changes) > _UNINDEXED:
        yield Item(", ".join(f"{name} ({len(changes):,})" for name, changes in words.by_place(result.changes).items()))


def _review(result: ReportResult) -> Iterator[Item]:
    if result.review:
        yield Item(words.review(result))
    for write in words.worst_first(result.review):
        title = f"{'Created' if write.created else 'Added to'} {words.place(write.target)} ({words.when(write.at)})"
        tidy = f"to take it out: {words.command('accept', write.tidy)}" * bool(write.tidy)
        yield Item(title, tuple(filter(None, [brief(write.text), ", ".join(words.review_faults(write)), tidy])))


def _needs(result: ReportResult) -> Iterator[Item]:
    for need in result.needs_user:
        more = [f"and {len(need.because) - _QUOTED:,} more"] if len(need.because) > _QUOTED else []
        quoted = [brief(text, 400) for text in need.because[:_QUOTED]]
        yield Item(need.what, (*quoted, *more), need.diff, (f"→ {need.remedy}", *need.commands), "warning")


def _runs(result: ReportResult) -> Iterator[Item]:
    now = result.trends.period
    yield Item(words.runs(result.trends), tuple(filter(None, [words.buckets(result)])))
    if now.last_error:
        yield Item(f"The last run failed: {brief(now.last_error, 300)}", style="warning")
    if now.usage.calls:
        yield Item(cost(now.usage))
    for line in result.calibrations[:1]:
        said = filter(None, [line.status.replace("_", " "), words.calibration(line)])
        yield Item(f"Last calibration, {words.when(line.at)[:10]}: {', '.join(said)}")


def _health(result: ReportResult) -> Iterator[Item]:
    yield Item(words.health(result))
    for group in words.finding_groups(result.health.findings):
        one, tags = group.first, ", ".join(group.tags)
        title = group.title + (f" ({tags})" if tags else "")
        if len(group.findings) > 1:
            yield Item(title)
        else:
            yield Item(
                title, (words.problem(one), f"→ {one.remedy}", f"{words.path(one.path)}:{one.line}, id {one.id}")
            )
    if result.health.findings:
        yield Item(f"`--html` and `--json` list them all. {words.SILENCE}", style="quiet")


def _carried(result: ReportResult) -> Iterator[Item]:
    carried = result.carried
    for use in carried.stores:
        share = f" ({use.used / use.limit:.0%})" if use.limit > 0 else ""
        yield Item(f"{words.place(use.store)}: {use.used:,} of {use.limit:,} characters{share}")
    yield Item(f"Skill index: {count(carried.index_chars, 'character')}")
    if saving := words.saving(carried):
        yield Item(saving)
    if carried.new_facts:
        yield Item(f"{count(len(carried.new_facts), 'new fact')}:", tuple(brief(f, 300) for f in carried.new_facts))
