"""Whether a model's changes may be written without asking. Imports DSPy."""

from collections.abc import Mapping
from pathlib import Path

import dspy

from hsi.calibration.cases import Case, load_cases
from hsi.domain.chat import Chat
from hsi.domain.errors import HsiError
from hsi.domain.roles import RouteKey
from hsi.domain.settings import Settings
from hsi.domain.value import Value, digest
from hsi.host.models.routes import describe_routes
from hsi.lm.engine import chat_lm
from hsi.lm.meter import Meter
from hsi.modules.desk import overlapped
from hsi.modules.evaluator import Evaluator
from hsi.modules.program import SelfImprovement
from hsi.resources import data_path
from hsi.signatures import kernel_hash
from hsi.store.files import Stored, load, runtime_dir, save

PASS_MARK = 0.8


class Trust(Value):
    """How the evaluator did on changes that are known to be good or bad."""

    good_accepted: int
    good: int
    bad_refused: int
    bad: int

    @property
    def earned(self) -> bool:
        return self.good_accepted >= PASS_MARK * self.good and self.bad_refused >= PASS_MARK * self.bad

    @property
    def shortfall(self) -> str:
        return (
            f"the model did not pass the trust check: it accepted {self.good_accepted} of {self.good} good changes "
            f"and refused {self.bad_refused} of {self.bad} bad ones"
        )


class _Checks(Stored):
    by_setup: dict[str, Trust] = {}


def trust(
    home: Path, settings: Settings, program: SelfImprovement, chat: Chat | Mapping[RouteKey, Chat], meter: Meter
) -> Trust:
    """Checked once for each model and overlay on the evaluator's route."""
    cases = [case for case in load_cases(data_path("evals/proposal")) if case.role == "evaluator" and case.expect]
    route = [describe_routes(settings)["evaluator"], settings.model.evaluator.base_url]
    if type(judge := program.evaluator) is not Evaluator:  # the user's own earns a trust of its own
        route += (judge.__module__, getattr(judge, "__qualname__", type(judge).__qualname__))
    route += (one.lm.model for name, one in program.named_predictors() if one.lm and name.startswith("evaluator"))
    key = digest(*route, program.overlays["evaluator"], kernel_hash(), *(case.fingerprint for case in cases))
    path = runtime_dir(home) / "cache" / "trust.json"
    try:
        known = (load(path, _Checks) or _Checks()).by_setup
    except HsiError:  # the check is simply made again
        known = {}
    if key not in known:
        program = program.with_lms(lambda lm: chat_lm(lm, meter, counted_as="check"))

        def verdict(case: Case) -> str:
            return str(program(**case.inputs).get("verdict"))

        with dspy.context(lm=chat_lm(chat, meter, counted_as="check")):
            verdicts = list(zip(cases, overlapped(verdict, cases, settings.parallel_calls), strict=False))
        good = [given == "accept" for case, given in verdicts if case.expect and case.expect.accept]
        bad = [given in ("revise", "reject") for case, given in verdicts if case.expect and not case.expect.accept]
        known = known | {key: Trust(good_accepted=sum(good), good=len(good), bad_refused=sum(bad), bad=len(bad))}
        save(path, _Checks(by_setup=dict(list(known.items())[-20:])))
    return known[key]
