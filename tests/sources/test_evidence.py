import pytest
from samples import FAILS, FAILURE, STUMBLE, WORKS, api_key, ran, said, skill, viewed

from hsi.calibration.scenarios import Scenario
from hsi.domain.knowledge import Skill
from hsi.evidence.attribution import failure_matches, resolve_name, search
from hsi.evidence.gather import gather
from hsi.text import shell


def gathered(*chats, skills=None, kind="failure", **options):
    scenario = Scenario(id="t", skills=skills or [skill()], sessions=chats, expect={})
    found = gather(scenario.chats, scenario.knowledge, **options).evidence
    return [item for item in found if item.kind == kind], scenario.knowledge


def test_a_failure_comes_with_its_context_and_the_step_that_worked():
    (evidence,), _ = gathered(STUMBLE)
    assert (evidence.failure.command, evidence.failure.recovery) == (FAILS, WORKS)
    assert evidence.failure.request == "Snapshot the database."
    assert (evidence.loaded, evidence.strength) == (("db-snapshot",), "strong")


@pytest.mark.parametrize("step", ["snapdb --help", "snapdb dump --help", "ls /srv/snaps", "snapdb verify --latest"])
def test_looking_around_or_carrying_on_is_no_recovery(step):
    (evidence,), _ = gathered([viewed("db-snapshot"), FAILURE, ran(step, "commands: dump, verify")])
    assert (evidence.failure.recovery, evidence.strength) == ("", "weak")


def test_a_renamed_program_is_a_recovery():
    (evidence,), _ = gathered([FAILURE, ran("dbsnap dump --gzip --out /srv/snaps")])
    assert evidence.failure.recovery.startswith("dbsnap")


def test_a_command_that_works_unchanged_in_a_later_chat_was_a_glitch():
    (evidence,), _ = gathered(STUMBLE, [ran(FAILS)])
    assert evidence.failure.passed_unchanged


def test_a_missing_first_step_counts_only_once_it_is_seen_in_two_chats():
    chat = [viewed("db-snapshot"), FAILURE, ran("snapdb unlock"), ran(FAILS)]
    assert not gathered(chat)[0][0].failure.prerequisite
    failure = gathered(chat, chat)[0][0].failure
    assert (failure.prerequisite, failure.recovery, failure.passed_unchanged) == (True, "snapdb unlock", False)


def test_failures_cluster_whatever_their_paths_and_numbers_and_reopen_when_they_spread():
    one, two = ([ran(f"make build -C /src/{n}", f"error: line {n} of /src/{n}/a.c", 2)] for n in (1, 2))
    (first,), _ = gathered(one)
    assert gathered(one, reviewed={first.id})[0] == []
    (both,), _ = gathered(one, two, reviewed={first.id})
    assert (both.failure.count, len(both.chats)) == (2, 2)


def test_a_fix_recurs_only_when_it_is_the_same_fix():
    def typo(name):
        return [ran(f"edit --in {name}x.txt", "error: no such file", 1), ran(f"edit --in {name}.txt")]

    assert not gathered(typo("a"), typo("b"))[0][0].recurs
    assert gathered(STUMBLE, STUMBLE)[0][0].recurs


def test_a_tool_call_that_is_retried_with_other_data_teaches_nothing():
    def book(result, **args):
        return {"role": "tool", "name": "book", "args": args, "result": result}

    failed = book({"error": "wrong total"}, total=5)
    assert gathered([failed, book({"ok": 1}, total=6)])[0][0].failure.recovery == ""
    assert gathered([failed, book({"ok": 1}, amount=5)])[0][0].failure.recovery == 'book {"amount": 5}'


@pytest.mark.parametrize(
    ("reply", "answers"), [("Economy.", True), ("Always economy.", False), ("You ask too much.", False)]
)
def test_an_answer_to_a_question_is_told_from_a_standing_wish(reply, answers):
    chat = [{"role": "assistant", "content": "Economy or business?"}, said(reply)]
    assert gathered(chat, kind="conversation")[0][0].said[0].answers == answers


def test_being_the_only_skill_counts_against_attaching():
    chat = [viewed("db-snapshot"), ran("curl -x a.example", "bad option", 2), ran("curl a.example")]
    assert failure_matches(*first_of(gathered(chat))) == []
    with_company = gathered(chat, skills=[skill(), skill("other")])
    assert [match.kind for match in failure_matches(*first_of(with_company))] == ["loaded"]


def first_of(found):
    return found[0][0], found[1]


def test_windows_are_ranked_by_wording_and_never_dropped():
    windows, _ = gathered([said("hm")], [said("Never use tables.")], kind="conversation")
    assert [window.said[0].text for window in windows] == ["Never use tables.", "hm"]


def test_later_words_come_from_any_chat_and_secrets_from_none():
    chats = [said(f"Checkouts move to ~/projects. {api_key()}")], [said("Lunch?")], [said("Scrap the ~/projects idea.")]
    windows, _ = gathered(*chats, kind="conversation")
    window = next(window for window in windows if window.chats == ("chat-1",))
    assert [later.text for later in window.later] == ["Scrap the ~/projects idea."]
    assert api_key() not in window.model_dump_json()


@pytest.mark.parametrize(
    ("query", "name"),
    [("請求書を作って", "ja"), ("帮我导入银行流水", "zh"), ("단어 카드 만들어 줘", "ko"), ("invoices", "en")],
)
def test_search_needs_no_spaces(query, name):
    texts = {
        "ja": "請求書のPDFを作成する",
        "zh": "导入银行流水到账本",
        "ko": "단어 카드를 만든다",
        "en": "Make an invoice",
    }
    skills = [Skill(name=key, description=text, body=text) for key, text in texts.items()]
    assert search(query, skills)[0].name == name


def test_a_qualified_name_resolves_exactly_and_then_by_its_bare_name():
    ops, web = (Skill(name="deploy", path=f"/h/skills/{folder}/deploy/SKILL.md") for folder in ("ops", "web"))
    pinned = Skill(name="deploy", protection="pinned")
    assert resolve_name("web:deploy", [ops, web, pinned]) == [web]
    assert resolve_name("mine:deploy", [ops, web, pinned]) == [ops, web]


@pytest.mark.parametrize(
    ("stated", "failed", "worked", "expected"),
    [
        ("r --month <YYYY-MM> --paper a4", "r --month 2026-03 --paper a4", "r --month 2026-03 --size a4", "r --month <YYYY-MM> --size a4"),
        ("t push <file name>", "cd x && t push a.txt", "cd x && t send a.txt", "t send <file name>"),
        ("t --to=<host> -z", "t --to=box -z", "t --host=box -z", "t --host=<host> -z"),
        ("t start", "t start", "sudo t start", "sudo t start"),
    ],
)  # fmt: skip
def test_a_fix_is_put_back_into_the_skills_own_form(stated, failed, worked, expected):
    assert shell.fits(stated, failed)
    assert shell.in_form_of(stated, failed, worked) == expected
