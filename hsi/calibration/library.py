"""The harness and the optimiser for notebooks and scripts. They need no Hermes and write no file."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import dspy

from hsi.calibration.budget import Purse
from hsi.calibration.cases import Case, as_items
from hsi.calibration.metric import expects_action, feedback_for, grade
from hsi.calibration.pool import Pool
from hsi.calibration.reports import Comparison, Report, Row
from hsi.calibration.runner import run
from hsi.calibration.scenarios import Scenario
from hsi.calibration.search import Search, example
from hsi.domain.calibration import Grade, Proposing
from hsi.domain.chat import Chat
from hsi.domain.errors import ModelError, UsageError, nearest_word
from hsi.domain.roles import ROLES, Role, as_overlays, require_roles
from hsi.domain.usage import Usage
from hsi.domain.value import listed
from hsi.lm.engine import by_route, chat_lm
from hsi.lm.litellm_chat import litellm_chat
from hsi.lm.meter import BudgetSpent, Meter, Outage
from hsi.lm.recording import recording, replaying
from hsi.modules.desk import overlapped
from hsi.modules.own_roles import ours_in
from hsi.modules.program import KINDS, SelfImprovement
from hsi.signatures import kernel_hash
from hsi.store.candidates import CandidateSet
from hsi.store.overlays import seed_overlays

MAX_OUTAGES = 3  # in a row; then the model is taken to be down
_PARTS = ("prompt", "completion")

Progress = Callable[[str], None]


def model(
    name: str | Chat | None = None,
    base_url: str = "",
    *,
    record: str | Path | None = None,
    replay: str | Path | None = None,
) -> dspy.LM:
    """An LM for the program.

    Args:
        name: a litellm model string, a `dspy.LM`, or a function from `ChatRequest` to `ChatReply`.
        base_url: of an OpenAI-compatible endpoint.
        record: a file to append the model's replies to.
        replay: a file of recorded replies. The model, if there is one, is asked only for what is missing.
    """
    chat = litellm_chat(name, base_url) if isinstance(name, str) else name
    if isinstance(chat, dspy.BaseLM):
        chat = by_route(chat)["editor"]
    if not (chat is None or callable(chat)):
        raise UsageError(f"a model is a name, a dspy.LM or a function, and not {type(chat).__name__}")
    if chat and record:
        chat = recording(chat, Path(record))
    if replay:
        chat = replaying(Path(replay), otherwise=chat)
    if chat is None:
        raise UsageError("name a model (--model), or a file of recorded replies (--replay)")
    return chat_lm(chat)


def examples(cases: Iterable[Case]) -> list[dspy.Example]:
    """The labelled cases, for `dspy.Evaluate` and DSPy's optimisers."""
    return [example(case) for case in _cases(cases) if case.expect]


def _cases(given: Any) -> list[Case]:
    items = as_items(given)
    if scenario := next((item for item in items if isinstance(item, Scenario)), None):
        raise UsageError(f"{scenario.id} is a scenario, which only `evaluate` and `compare` take")
    return [item for item in items if isinstance(item, Case)]


def _case_in(gold: Any) -> Case:
    if not isinstance(case := getattr(gold, "case", gold), Case):
        raise UsageError("this metric scores the examples that hsi.examples(cases) makes")
    return case


def metric(gold: Any, pred: Any, trace: Any = None, pred_name: Any = None, pred_trace: Any = None) -> float:
    """1 for a right outcome and 0 for any other, in the form that DSPy takes."""
    return float(grade(_case_in(gold), pred).passed)


def feedback_metric(
    gold: Any, pred: Any, trace: Any = None, pred_name: str | None = None, pred_trace: Any = None
) -> dspy.Prediction:
    """For `dspy.GEPA`: the score of `metric`, with what went wrong for the predictor that is at fault."""
    result = grade(case := _case_in(gold), pred)
    feedback = feedback_for(case, result, pred_name and pred_name.partition(".")[0])
    return dspy.Prediction(score=float(result.passed), feedback=feedback)


@contextlib.contextmanager
def _metered(lm: dspy.LM | None, meter: Meter, *programs: SelfImprovement) -> Iterator[list[SelfImprovement]]:
    """Gives the programs to run. As always in DSPy, a predictor's own LM wins over `lm`."""
    for program in programs:
        if not isinstance(program, SelfImprovement):
            raise UsageError(f"a program is an hsi.SelfImprovement(overlays), and not {type(program).__name__}")
    lm = lm or next(filter(None, (program.default_lm() for program in programs)), None)
    if not isinstance(lm, dspy.BaseLM):
        raise UsageError("pass a dspy.LM as `lm`, or set one with dspy.configure")
    metered = functools.cache(lambda one: chat_lm(one, meter, remember=True))
    with dspy.context(lm=metered(lm), trace=[], disable_history=True):
        yield [program.with_lms(metered) for program in programs]


def evaluate(
    program: SelfImprovement,
    cases: Sequence[Case | Scenario],
    lm: dspy.LM | None = None,
    progress: Progress = lambda message: None,
    *,
    num_threads: int = 1,
) -> Report:
    """Scores the program on cases or scenarios."""
    meter = Meter()
    with _metered(lm, meter, program) as (program,):
        return _report(program, as_items(cases), meter, progress, num_threads)


def compare(
    first: SelfImprovement,
    second: SelfImprovement,
    cases: Sequence[Case | Scenario],
    lm: dspy.LM | None = None,
    progress: Progress = lambda message: None,
    *,
    num_threads: int = 1,
) -> Comparison:
    """Scores two programs pair by pair. A request that both make is asked once, and counts for the first."""
    meter, cases = Meter(), as_items(cases)
    with _metered(lm, meter, first, second) as (first, second):
        before = _report(first, cases, meter, progress, num_threads)
        meter.usage = Usage()
        return Comparison.of(before, _report(second, [] if before.error else cases, meter, progress, num_threads))


def _report(
    program: SelfImprovement, items: Sequence[Case | Scenario], meter: Meter, progress: Progress, threads: int
) -> Report:
    scored = [item for item in items if item.expect]
    rows: list[Row] = []
    outages: list[str] = []

    def scoring(item: Case | Scenario) -> tuple[Row, str]:
        started, outage = time.monotonic(), ""
        with dspy.track_usage() as used:
            try:
                result = run(program, item)
            except Outage as error:
                result, outage = Grade(result="error", feedback=str(error)), str(error)
        row = Row(
            id=item.id,
            group=item.group if isinstance(item, Case) else item.id,
            role=item.role if isinstance(item, Case) else "scenario",
            kind=item.kind,
            lang=item.lang,
            result=result.result,
            feedback=result.feedback,
            idle=not expects_action(item),
            by_code=result.by_code,
            tokens=sum(one.get(f"{part}_tokens") or 0 for one in used.get_total_tokens().values() for part in _PARTS),
            seconds=round(time.monotonic() - started, 2),
        )
        return row, outage

    for row, outage in overlapped(scoring, scored, threads):
        rows.append(row)
        progress(f"{len(rows)} of {len(scored)}: {row.id}")
        outages = [*outages, outage] if outage else []
        if len(outages) >= min(MAX_OUTAGES, len(scored)):
            return Report.of(rows, meter.usage, len(items) - len(scored), outages[-1])
    return Report.of(rows, meter.usage, len(items) - len(scored))


def optimise(
    program: SelfImprovement,
    cases: Sequence[Case],
    lm: dspy.LM | None = None,
    *,
    roles: Collection[Role] = ROLES,
    calls: int = 200,
    minutes: float = math.inf,
    proposer: Proposing = "reflection",
    num_threads: int = 1,
    progress: Progress = lambda message: None,
) -> CandidateSet:
    """The search that `calibrate` runs, without its gate. The held-out cases among `cases` stay unseen."""
    require_roles(roles := listed(roles))
    if proposer not in get_args(Proposing):
        raise UsageError(f"there is no proposer {proposer!r}; {nearest_word(proposer, get_args(Proposing))}")
    pool = Pool.of(_cases(cases), roles)
    if not pool.train:
        raise UsageError("none of these cases is a labelled training case for those roles")
    purse = Purse(calls, minutes)
    with _metered(lm, purse, program) as (program,):
        if not any(ours_in(getattr(program, role), KINDS[role]) for role in roles):
            raise UsageError(
                "those roles are your own and have no overlay; tune them with dspy.GEPA and hsi.feedback_metric"
            )
        search = Search(program, pool, roles, progress, proposer, num_threads)
        try:
            search.run(purse)
        except BudgetSpent:
            pass  # the best so far stands
        except Outage as outage:
            raise ModelError(str(outage)) from outage
    return search.result().model_copy(update={"models": purse.usage.models})


def candidate_set(overlays: Mapping[Role, str]) -> CandidateSet:
    """Overlays written by hand, as a set that `calibrate --from-candidate-set` can test."""
    return CandidateSet.of(as_overlays(overlays), seed_overlays(), kernel_hash())
