"""All that the tab shows, in the report's own words."""

from typing import Any

from hsi.commands.items import items
from hsi.commands.report import DAY, report
from hsi.commands.why import why
from hsi.domain.errors import HsiError
from hsi.domain.feedback import Item
from hsi.domain.usage import Usage
from hsi.domain.value import Value
from hsi.host.profiles import profile_name
from hsi.reporting.results import ChangeView, ReportResult
from hsi.reporting.views import words

ALL_TIME = 50 * 365 * 24  # hours
COST_DAYS = 30
_SHOWN_OTHERWISE = {"changes", "not_held", "inbox", "not_learned", "runs", "health"}


class Card(Item):
    title: str = ""  # this and the rest are of a change that was made
    verdict: str = ""
    outcome: str = ""
    suggestion: str = ""


class Problem(Value):
    title: str
    tags: tuple[str, ...]
    findings: tuple[dict[str, Any], ...]


class Cost(Value):
    days: int = COST_DAYS
    runs: int
    usage: Usage


class Overview(Value):
    profile: str
    cards: tuple[Card, ...]  # newest first
    health: str
    problems: tuple[Problem, ...]
    cost: Cost
    last_run_at: float  # of `improve`, not counting dry runs
    report: dict[str, Any]  # all of it but what the fields above stand for, so a new part reaches the page by itself


class Answers(Value):
    cards: tuple[Item, ...]


def overview() -> Overview:
    result = report(since_hours=ALL_TIME)
    try:
        known = items()
    except HsiError as error:  # as in the report, what can be read is still shown
        known = [*result.inbox, *map(_without_actions, result.changes)]
        result = result.model_copy(update={"notices": tuple(dict.fromkeys((*result.notices, str(error))))})
    changes = {change.id: change for change in result.changes}
    return Overview(
        profile=profile_name(),
        cards=tuple(_card(item, changes.get(item.id)) for item in sorted(known, key=lambda item: -item.at)),
        health=words.health(result),
        problems=tuple(map(_problem, words.finding_groups(result.health.findings))),
        cost=_cost(result),
        last_run_at=max((run.at for run in result.runs if run.command == "improve" and not run.dry_run), default=0),
        report=result.model_dump(mode="json", exclude=_SHOWN_OTHERWISE),
    )


def answers(said: str) -> Answers:
    return Answers(cards=tuple(why(said)))


def _card(item: Item, change: ChangeView | None) -> Card:
    if not change:
        return Card(**dict(item))
    return Card(
        **dict(item),
        title=f"{words.done(change)} {words.place(change.target)}",
        verdict=change.outcome.verdict,
        outcome=words.verdict(change),
        suggestion=change.suggestion,
    )


def _without_actions(change: ChangeView) -> Item:
    return Item(
        id=change.id, status="learned", at=change.at, target=change.target, words=change.evidence, diff=change.diff
    )


def _problem(group: words.FindingGroup) -> Problem:
    findings = (
        {"id": one.id, "what": words.problem(one), "where": f"{one.path}:{one.line}", "remedy": one.remedy}
        for one in group.findings
    )
    return Problem(title=group.title, tags=tuple(group.tags), findings=tuple(findings))


def _cost(result: ReportResult) -> Cost:
    runs = [run for run in result.runs if run.at >= result.at - COST_DAYS * DAY]
    return Cost(runs=len(runs), usage=sum((run.usage for run in runs), Usage()))
