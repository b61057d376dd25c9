"""The data in evals/ loads, and keeps the balance that makes a score on it mean something."""

from collections import Counter

import pytest

from hsi.calibration.cases import load_cases, load_items, public_cases
from hsi.calibration.metric import expects_action
from hsi.domain.roles import ROLES
from hsi.resources import data_path


@pytest.fixture(scope="module")
def cases():
    return public_cases()


def test_every_role_and_the_flow_have_cases(cases):
    counts = Counter(case.role for case in cases)
    assert len(cases) >= 200
    assert min(counts[role] for role in ROLES) >= 20
    assert counts["flow"] >= 20


def test_about_two_in_five_expect_no_action(cases):
    assert 0.35 <= sum(not expects_action(case) for case in cases) / len(cases) <= 0.45


@pytest.mark.parametrize("role", [role for role in (*ROLES, "flow") if role != "editor"])
def test_neither_always_acting_nor_never_acting_scores_well(cases, role):
    acts = [expects_action(case) for case in cases if case.role == role]
    assert 1 / 3 <= sum(acts) / len(acts) <= 2 / 3


def test_a_quarter_are_not_in_english(cases):
    assert sum(case.lang != "en" for case in cases) >= len(cases) / 4


def test_each_case_is_labelled_and_stands_alone(cases):
    assert [case.id for case in cases if not (case.expect and case.why and case.lang and case.label == "model")] == []
    assert len({case.id for case in cases}) == len({case.group for case in cases}) == len(cases)
    assert len({case.evidence for case in cases}) == len(cases)


def test_the_regression_seed_has_good_and_bad_changes():
    seed = load_cases(data_path("evals/proposal"))
    assert Counter((case.role, case.expect.accept) for case in seed) == {
        ("evaluator", True): 10,
        ("evaluator", False): 10,
    }


@pytest.mark.parametrize("name", ["dev", "tuning", "fresh"])
def test_doing_nothing_passes_only_the_scenarios_that_expect_no_change(name):
    scenarios = load_items(data_path(f"evals/scenarios/{name}.jsonl"))
    results = {s.id: s.expect.judge(s.knowledge, s.knowledge)[0] for s in scenarios}
    wanted = {s.id: "passed" if s.expect.unchanged else "missed" for s in scenarios}
    assert len(results) >= 24
    assert results == wanted
