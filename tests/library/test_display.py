"""What `print` and Jupyter show."""

import dspy
import pytest
from IPython.core.formatters import DisplayFormatter
from samples import said
from scripted import Scripted

import hsi
from hsi.domain.value import Shown, Value

CLOCK = "Always use the 24-hour clock."
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def program():
    with dspy.context(lm=hsi.model(Scripted({"clock": {"text": "Wants 24-hour times."}, "img": "user"}))):
        yield hsi.SelfImprovement()


def test_a_proposal_prints_its_lesson_quote_and_diff(program):
    learned = program.learn([CLOCK, "Hello."])
    assert str(learned).splitlines() == [
        "2 proposals: skip 1, apply 1",
        "",
        *str(learned.proposals[1]).splitlines(),
        "skip ×1: nothing lasting was found",
    ]
    assert str(learned.proposals[1]).splitlines() == [
        "apply user",
        "  Lesson: Wants 24-hour times.",
        f"  From: “{CLOCK}”",
        "  Reason: it will apply again",
        "    +Wants 24-hour times.",
    ]


def shows_as_text(value):
    data, _ = DisplayFormatter().format(value)
    assert (data["text/plain"], "\x1b" in str(value)) == (str(value), False)
    assert ("<img" in data["text/html"], "&lt;img" in data["text/html"]) == (False, "<img" in str(value))
    assert len(str(value).splitlines()) < 45
    return str(value)


def test_every_value_is_brief_and_users_text_stays_text(program):
    learned, many = program.learn(MARKUP), [f"{MARKUP}\x1b[2J {number} " * 50 for number in range(100)]
    [proposal] = learned.proposals
    skills = [hsi.Skill(name=f"s{number}", description=text, body=text) for number, text in enumerate(many)]
    case = hsi.Case(id=MARKUP, role="flow", evidence={"said": [CLOCK]}, expect={"unchanged": True})
    for value in (
        learned,
        proposal,
        proposal.decision.lesson,
        proposal.change,
        skills[0],
        hsi.Knowledge(skills=skills, memory=many, user=many),
        hsi.Transcript.from_messages([{"role": "user", "content": text} for text in many]),
        hsi.candidate_set({"planner": "\n".join(many)}),
        hsi.evaluate(program, case),
    ):
        assert MARKUP in shows_as_text(value)
    assert "better in 0 chats" in shows_as_text(hsi.compare(program, program, case))


def test_the_commands_results_print_as_on_the_command_line(home, configure):
    from hsi.host.sample import build_home

    build_home(home, {"sessions": [[said(MARKUP)]]})
    configure({"review": "always"})
    assert "New in the inbox: 1 change" in shows_as_text(hsi.improve(chat=Scripted({"img": "user"})))
    [item] = hsi.inbox()
    assert f"{item.short_id} waiting user\n  Lesson: {MARKUP}" in shows_as_text(item)
    assert shows_as_text(accepted := hsi.feedback("accept", item)) == accepted.message
    assert hsi.why(["img", "onerror"])[0].status == "learned"
    assert MARKUP in shows_as_text(hsi.report())
    for result in (hsi.status(), hsi.setup(check=True), hsi.calibrate(chat=Scripted(), roles="planner", dry_run=True)):
        assert "Result(" not in shows_as_text(result)
    assert "Failed: " in str(hsi.improve(chat=Scripted()).model_copy(update={"error": "no model"}))


def test_no_prompt_or_hash_depends_on_how_a_value_prints(program, monkeypatch):
    printed = []
    for kind, method in ((Shown, "__str__"), (Value, "__repr_args__")):
        monkeypatch.setattr(kind, method, lambda value: printed.append(type(value)) or "")
    cases = list(
        {(case.role, case.kind): case for case in hsi.public_cases() if case.role in ("flow", "editor")}.values()
    )
    assert len({case.fingerprint for case in cases}) == hsi.evaluate(program, cases).total.cases > 10
    assert printed == []
