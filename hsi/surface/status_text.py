"""`status` and `setup` as lines of text."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hsi.reporting.inbox import need_lines
from hsi.reporting.line import Line, ago, brief, count
from hsi.reporting.views import words

if TYPE_CHECKING:
    from hsi.commands.scheduling import Unscheduled
    from hsi.commands.setup import SetupResult
    from hsi.commands.status import Curator, HealthCounts, HermesReview, StatusResult
    from hsi.domain.calibration import ChallengerView
    from hsi.host.cron.schedule import JobState

_JOB_STATES = {"created": "Created", "exists": "Already there:", "paused": "Left paused:", "missing": "Would create"}
_FACTS_SHOWN = 3
_NEEDS_SHOWN = 3
_SENTENCES_SHOWN = 4


def setup(result: "SetupResult") -> Iterator[Line]:
    if result.unscheduled:
        yield from _unscheduled(result.unscheduled, result.check)
        return
    if result.installed:
        yield Line("Installed DSPy.")
    if result.seeded:
        yield Line(f"{'Would seed' if result.check else 'Seeded'} the overlays of: {', '.join(result.seeded)}")
    if result.kept:
        yield Line(f"Kept your own overlays of: {', '.join(result.kept)}")
    for job in result.jobs:
        yield Line(f"{_JOB_STATES[job.state]} {job.name} ({job.schedule})" + (f", id {job.id}" if job.id else ""))
        yield Line(f"  cost: {job.cost}")
        if job.deliver != "local":
            yield Line(f"  goes to: {job.deliver}; it quotes your chats, so nobody else should read there")
        if job.script_state == "edited":
            yield Line(f"  kept your own {job.script}; delete it and run this again to get ours", "warning")
        elif job.script_state != "current" and job.state in ("exists", "paused"):
            yield Line(f"  {'would rewrite' if result.check else 'rewrote'} {job.script}", "quiet")
    if result.jobs:
        yield Line("Jobs fire only while a gateway runs; `hermes cron status` tells whether one does.")
    yield from (Line(f"! {problem}", "warning") for problem in result.problems)
    if not result.problems:
        yield Line(f"Ready. Runtime files go in {result.runtime_dir}")


def _unscheduled(gone: "Unscheduled", check: bool) -> Iterator[Line]:
    yield from (Line(f"{'Would remove' if check else 'Removed'} {name}") for name in (*gone.jobs, *gone.scripts))
    yield from (Line(f"Kept your own {script}") for script in gone.kept_scripts)
    if not gone.jobs:
        yield Line("No job was scheduled.")


def status(result: "StatusResult") -> Iterator[Line]:
    yield Line(f"hermes-self-improvement {result.version} on Hermes {result.hermes_version}", "heading")
    routes = set(result.routes.values())
    model = routes.pop() if len(routes) == 1 else ", ".join(f"{key} {name}" for key, name in result.routes.items())
    sources = Counter(prompt.source for prompt in result.prompts.values())
    facts = [brief(fact, 100) for fact in result.waiting_facts[:_FACTS_SHOWN]]
    rows = {
        "Model": [model],
        "Overlays": [", ".join(f"{number} {source}" for source, number in sources.items())],
        "Challenger": [line for view in result.challengers for line in _challenger(view)],
        "Last event": [ago(result.last_event_at)],
        "Last run": [_last_run(result)],
        "Changes": [f"{result.changes:,} made, {count(result.backlog, 'item')} in the backlog"],
        "No room for": facts + ["and more; see `report`"] * (len(result.waiting_facts) > _FACTS_SHOWN),
        "Health": [_health(result.health)],
        "Jobs": list(map(_job, result.jobs)) or ["none; `setup --schedule` creates them"],
        "Curator": _curator(result.curator),
        "Reviewers": _reviewers(result.hermes_review),
    }
    for name, values in rows.items():
        yield from (Line(f"{'' if number else name + ':':<14}{value}") for number, value in enumerate(values))
    if result.inbox:
        questions = sum(need.what in (words.SAID_TWICE, words.LEFT_OUT) for need in result.inbox)
        yield Line(f"{'Inbox:':<14}{words.in_inbox(len(result.inbox) - questions, questions)}")
    yield from need_lines(result.inbox, _NEEDS_SHOWN)
    yield from need_lines(result.suggestions, _NEEDS_SHOWN)
    yield from warnings(result)


def warnings(result: "StatusResult") -> Iterator[Line]:
    return (Line(f"! {' '.join(warning.split())}", "warning") for warning in result.warnings)


def _challenger(view: "ChallengerView") -> Iterator[str]:
    yield from (words.challenger(view), view.summary)
    yield from (f"  {brief(change, 300)}" for change in view.changes[:_SENTENCES_SHOWN])
    if more := view.changes[_SENTENCES_SHOWN:]:
        yield f"  and {len(more):,} more; see `report`"


def _last_run(result: "StatusResult") -> str:
    if not (last := result.last_run):
        return "never; try `improve --dry-run`"
    if last.status == "failed":
        return f"failed {ago(last.at)}; last success: {ago(result.last_success_at)}"
    return f"succeeded {ago(last.at)}" + (" (nothing new)" if last.status == "nothing_new" else "")


def _health(health: "HealthCounts | None") -> str:
    if health is None:
        return "not checked yet; `report` does it"
    kinds = {"certain": health.certain, "new": health.new, "more silenced": health.silenced}
    detail = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items() if number)
    return count(health.findings, "finding") + (f" ({detail})" if detail else "")


def _job(job: "JobState") -> str:
    ran = f"{'failed' if job.error else 'ran'} {ago(job.last_run_at)}" if job.last_run_at else "has not run yet"
    state = ran if job.active else f"paused; `hermes cron resume {job.id}` resumes it"
    return f"{job.name.removeprefix('self-improvement-')} ({job.schedule}): {state}"


def _reviewers(review: "HermesReview") -> list[str]:
    if not review.on:
        return ["only this plugin; Hermes's own review is off"]
    return [
        "Hermes's own review is on too, so you are paying for two reviewers; to turn that one off:",
        *(f"`{command}`" for command in review.turn_off),
    ]


def _curator(curator: "Curator") -> list[str]:
    match curator.state:
        case "running":
            idle = ["run_curator_transitions has no effect until it is paused"] * curator.run_transitions
            return ["running, so it also reworks skills by itself; `hermes curator pause` leaves that to us", *idle]
        case "paused" if curator.run_transitions:
            return ["paused, as intended; each `improve` ages idle skills for it (run_curator_transitions is on)"]
        case "paused":
            return [
                "paused, as intended; it still records usage and pins",
                "turn on run_curator_transitions to have `improve` age idle skills for it",
            ]
        case "disabled":
            return ["disabled; run_curator_transitions works only with a paused one"]
        case _:
            return ["unknown; this Hermes does not say"]
