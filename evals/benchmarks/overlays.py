"""Tunes the shipped overlays on the invented cases, by the search of `calibrate`, and checks them on held-out ones."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pydantic

import hsi
from evals.benchmarks.scenarios import PATIENCE, ROOT
from hsi.calibration.cases import Case, Expected
from hsi.calibration.pool import affects
from hsi.calibration.reports import Comparison
from hsi.calibration.scenarios import Scenario
from hsi.calibration.short_forms import CHAT_TIME
from hsi.domain.calibration import Calibration
from hsi.domain.evidence import Evidence
from hsi.domain.gate import LEVEL
from hsi.lm.litellm_chat import litellm_chat
from hsi.sources.gather import gather
from hsi.store.files import first_problem

SHIPPED = ROOT / "overlays"
SCENARIOS = ("dev", "tuning")  # the sets that may be tuned on
UPKEEP = ("misplaced_entry", "procedure_to_skill")  # kinds whose change comes from no chat
AT_ONCE = 10  # calls


def invented_cases() -> list[Case]:
    items = (item for name in SCENARIOS for item in hsi.load_items(ROOT / "evals" / "scenarios" / f"{name}.jsonl"))
    return [*hsi.public_cases(), *(case for item in items if isinstance(item, Scenario) for case in _as_case(item))]


def _as_case(scenario: Scenario) -> Iterator[Case]:
    """A case has one chat and no upkeep, so other scenarios are left out."""
    chats = gather(scenario.chats_until(CHAT_TIME), scenario.knowledge).chats
    if len(scenario.sessions) == len(chats) == 1 and scenario.kind not in UPKEEP:
        (chat,) = chats
        yield Case(
            **{name: getattr(scenario, name) for name in ("id", "kind", "lang", "why", "knowledge")},
            role="flow",
            label="model",
            evidence=Evidence(
                kind="conversation",
                at=chat.at,
                chats=(chat.id,),
                turns=chat.turns,
                loaded=chat.loaded,
                project=chat.project,
            ),
            expect=Expected(**dict(scenario.expect)),
        )


def run(base_url: str, model: str, settings: Mapping[str, str], write: bool, out: Path | None = None) -> bool:
    """False if the model failed. That nothing wins is a result."""
    budget, cases, lm = _budget(settings), invented_cases(), hsi.model(litellm_chat(model, base_url, PATIENCE))
    shipped = hsi.SelfImprovement()
    try:
        found = hsi.optimise(shipped, cases, lm, **dict(budget), num_threads=AT_ONCE, progress=_note)
    except hsi.HsiError as error:
        print(error)
        return False
    tried = sum(attempt.fate == "tried" for attempt in found.attempts)
    print(f"{model}, proposer {budget.proposer}, on {len(found.made_from)} cases and at most {budget.calls} calls")
    print(f"{len(found.attempts)} edits proposed, {tried} tried, {max(0, len(found.explored) - 1)} kept")
    if out:  # before the check, so that an outage there does not cost the search
        print(f"Saved as {found.save(out / f'overlays-{budget.proposer}.json')}")
    if not found.changes:
        print("No edit did better. The shipped overlays stand.")
        return True
    print(found.diff, flush=True)
    held_out = [case for case in cases if hsi.side(case.group) == "held_out" and affects(found.changes, case)]
    pairs = hsi.compare(shipped, hsi.SelfImprovement(found.overlays), held_out, lm, num_threads=AT_ONCE)
    if error := pairs.first.error or pairs.second.error:
        print(f"The check did not finish: {error}")
        return False
    print(*_figures(pairs), sep="\n")
    if pairs.p_value > LEVEL or pairs.new_harm:
        print(f"The shipped overlays stand: a win takes p of at most {LEVEL} and no new harm.")
    elif write:
        for role, text in found.changes.items():
            (SHIPPED / f"{role}.md").write_text(f"{text}\n", "utf-8")
        print("It wins, and is written to overlays/. Record the demo again (docs/development.md).")
    else:
        print("It wins. `--write` puts a winner in overlays/.")
    return True


def _budget(settings: Mapping[str, str]) -> Calibration:
    if other := [key for key in settings if not key.startswith("calibration.")]:
        raise SystemExit(f"overlays takes only calibration.* settings, and not {', '.join(other)}")
    given: dict[str, str | Sequence[str]] = {
        key.partition(".")[2]: value.split(",") if key.endswith(".roles") else value for key, value in settings.items()
    }
    try:
        return Calibration.model_validate({"minutes": 24 * 60} | given)
    except pydantic.ValidationError as error:
        raise SystemExit(first_problem(error)) from None


def _figures(pairs: Comparison) -> Iterator[str]:
    yield "Held-out cases passed, with the shipped overlays first:"
    yield from (f"{name:22}" + "".join(cell.rjust(15) for cell in cells) for name, *cells in pairs.table())
    named = {"Better": pairs.better, "Worse": pairs.worse, "Newly harmful": pairs.new_harm}
    yield from (f"{title}: {', '.join(ids)}" for title, ids in named.items() if ids)
    yield pairs.verdict


def _note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
