"""The mechanics of `./run bench taste`, against a scripted model."""

import pytest
from scripted import Scripted

import hsi
from evals.benchmarks.taste import measure
from evals.benchmarks.taste_user import Chat, User, matches
from evals.benchmarks.taste_weeks import Weeks
from hsi.host.sample import build_home
from hsi.store.overlays import activate, seed_overlays

RULE = "Leave out what is about animals."


def chat(text, **labels):
    return Chat(id=text, kind="any", lang="en", turns=(text, "OK."), **labels)


@pytest.mark.parametrize("name", ["private", "formats"])
def test_labels_fit_their_chats(name):
    user = User.named(name)
    chats = (*user.weeks, *user.unseen)
    assert (len(user.weeks), len(user.unseen), len({one.turns for one in chats})) == (70, 30, 100)
    for one in chats:
        assert 2 <= len(one.turns) <= 6
        assert not any(one.objects_to(one.words_for(want)) for want in one.wants), one.id
        assert one.verdict("") == ("missed" if one.wants else "right")
        assert len(matches(one.refuses, str(one.turns))) == len(one.refuses), one.id
    assert len(matches(user.facts, str([one.turns for one in user.weeks]))) == len(user.facts)
    assert not matches(user.facts, "\n".join(seed_overlays().values()))


@pytest.mark.hermes
def test_feedback_resuming_and_limits(home, server, monkeypatch):
    def find(question):
        wanted = "clock" in question.user or "Remember" in question.user or RULE not in question.system
        return None if wanted else {"lessons": []}

    server.respond = Scripted(
        {"otter": "user", "clock": "user", "table": "user hint", "Remember": "user"}, FindLessons=find
    )
    build_home(home, {}, server.base_url, "scripted", settings={"review": "always", "calibration": {"calls": 1}})
    pet, clock = chat("I keep an otter.", reason="private"), chat("Use the 24-hour clock.", wants=("24",))
    missed = chat("As a table.", wants=("table",)), chat("In grams.", wants=("gram",))
    user = User(taste="No pets.", facts=("otter",), weeks=(pet, clock, *missed, chat("Hi.")), unseen=(pet, clock))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(hsi, "calibrate", lambda progress: 1 / 0)
        Weeks(user, home, 4, copies=False).play()
    figures, passed = measure("pets", weeks := Weeks(user, home, 4, copies=False))
    given = [(word.action, word.chat) for word in weeks.done.words if word.done]
    assert sorted(given) == sorted(
        [("reject", pet.id), ("accept", clock.id), *((verb, one.id) for one in missed for verb in ("keep", "accept"))]
    )
    assert (passed, hsi.why("otter")[0].reason, len(weeks.done.had)) == (False, "private", 5)
    assert "shipped: 1/2" in figures and "OVER: nothing was promoted" in figures

    monkeypatch.setattr(hsi, "public_cases", lambda cases=hsi.public_cases: cases()[:2])
    for rule, within in ((RULE, True), (f"{RULE} Such as an otter.", False)):
        activate(home, {"memory_gap_extractor": f"## FindLessons\n{rule}"}, "calibrated")
        figures, passed = measure("pets", Weeks(user, home, 4, copies=False))
        assert (passed, "gain: 50 points" in figures, f"+{rule}" in figures) == (within, True, True)
