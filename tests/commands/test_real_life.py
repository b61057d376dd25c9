"""Commands, chats and memory files as people really have them."""

import pytest
from samples import (
    FAILS,
    FAILURE,
    FIXED,
    OLD,
    STUMBLE,
    WORKS,
    api_key,
    entries,
    ran,
    said,
    skill,
    skill_file,
    stale_home,
    viewed,
)
from scripted import Scripted, bearing, replacing

from hsi.commands.improve import improve
from hsi.commands.outcomes import refresh_outcomes
from hsi.domain.settings import Settings
from hsi.host.sample import add_chat, build_home
from hsi.store.reviewed import read_reviewed

pytestmark = pytest.mark.hermes
LOADED = viewed("db-snapshot")


def body(home, name="db-snapshot"):
    return skill_file(home, name).read_text().partition("---\n\n")[2]


@pytest.mark.parametrize(
    ("text", "failed", "worked", "expected"),
    [
        ("`t dump --gzip`, `t dump --gzip --all`", "t dump --gzip", "t dump --zstd", "`t dump --zstd`, `t dump --gzip --all`"),
        ("```sh\nt dump \\\n  --gzip  # small\n```", "t dump --gzip", "t dump --zstd", "```sh\nt dump --zstd  # small\n```"),
        ("`cd <repo> && t dump --gzip`", "cd /a && t dump --gzip", "t dump --zstd", "`cd <repo> && t dump --zstd`"),
        ("`t dump --gzip`", "t dump --gzip", "t dump --zstd 2>&1 | tail -5", None),
        ("`t dump --gzip`", "t dump --gzip", "t dump --zstd || true", None),
        ("`csvlint check <file>`", "csvlint check reprot.csv", "csvlint check report.csv", None),
        ("`csvlint check <file>`", "csvlint check a.csv --fast", "csvlint check a.csv", None),
        ("`git push --all origin`", "git push --all origin", "git push --force origin", None),
    ],
)  # fmt: skip
def test_a_fix_that_code_verifies_changes_the_faulty_command_and_nothing_else(home, text, failed, worked, expected):
    faulty = [word for word in failed.split() if word not in worked.split()][-1]
    chat = [LOADED, ran(failed, f"error: cannot use {faulty}", 1), ran(worked)]
    build_home(home, {"skills": [skill(body=text)], "sessions": [chat]}, settings={"review": "auto"})
    improve(chat=Scripted(trusted=False))
    assert body(home) == (expected or text)


def test_a_merge_never_renames_a_program(home):
    survivor, source = (
        skill("yt-dlp-v2", "Run `yt-dlp -x <url>`.\n"),
        skill("yt-dlp", "Run `pip install yt-dlp`.\n", managed=True),
    )
    build_home(home, {"skills": [survivor, source]})
    improve(chat=Scripted())
    assert all(command in body(home, "yt-dlp-v2") for command in ("`yt-dlp -x <url>`", "`pip install yt-dlp`"))


def test_a_skill_whose_name_stands_in_anothers_command_is_not_merged_away(home):
    user = {**skill("radio", "Run `yt-dlp --live <url>`.\n"), "description": "Radio."}
    build_home(home, {"skills": [skill("yt-dlp-v2", "A."), skill("yt-dlp", "B.", managed=True), user]})
    assert improve(chat=Scripted()).changed_skills == ()


def test_a_markdown_item_is_changed_under_its_own_heading(home):
    text = "## Staging\n- SSH is on port 22.\n\n## Production\n- SSH is on port {}."
    build_home(home, {"memory": [text.format(22)], "sessions": [[said("Production SSH is now on port 2299.")]]})
    improve(chat=Scripted({"2299": "machine"}, WriteEntry=replacing("Production", "SSH is on port 2299.")))
    assert entries(home) == [text.format(2299)]


def test_the_same_words_in_another_order_are_a_correction(home):
    build_home(home, {"user": ["Prefers npm, not pnpm."], "sessions": [[said("Prefers pnpm, not npm.")]]})
    improve(chat=Scripted({"Prefers": "user"}, WriteEntry=replacing("npm")))
    assert entries(home, "user") == ["Prefers pnpm, not npm."]


def test_no_line_can_be_put_inside_a_code_block(home):
    text = "Steps:\n```sh\nsnapdb dump \\\n  --all\n```\n"
    build_home(
        home, {"skills": [skill(body=text)], "sessions": [[LOADED, said("Always tell Ops before snapdb runs.")]]}
    )
    inside = {"file": "SKILL.md", "op": "insert_after", "first": 8, "last": 8, "text": "Always tell Ops first."}
    improve(chat=Scripted({"Ops": "job"}, edits=[inside]))
    assert (body(home).startswith(text), body(home).endswith("\nAlways tell Ops first.\n")) == (True, True)


def test_an_unrelated_failure_does_not_bring_the_broken_command_back(home):
    build_home(home, stale_home(sessions=[[ran(FAILS)], STUMBLE]))
    improve(chat=Scripted())
    add_chat(home, [LOADED, ran(WORKS, "error: no space left on device", 1)])
    improve(chat=Scripted())
    assert FIXED in body(home)


@pytest.mark.parametrize(
    ("words", "answers"),
    [
        ("Run db-snapshot, then remove the old dumps and update the changelog.", {}),
        ("Your note on db-snapshot is wrong.", {"bearings": bearing("undo", "is wrong", "c1"), "option": "skip"}),
    ],
)
def test_only_a_real_objection_counts(home, words, answers):
    build_home(home, stale_home())
    improve(chat=Scripted())
    add_chat(home, [said(words)])
    improve(chat=Scripted(**answers))
    assert [outcome.verdict for outcome in refresh_outcomes(home, Settings()).by_episode.values()] == ["pending"]


def test_a_refused_change_does_not_copy_a_secret_into_the_artifact(home):
    build_home(home, stale_home(skills=[skill(files={"references/a.md": f"`{OLD}` with {api_key()}"})]))
    with open(improve(chat=Scripted()).artifact_path) as artifact:
        assert api_key() not in artifact.read()


def test_a_file_name_that_is_not_utf8_stops_nothing(home):
    broken = {**FAILURE, "result": '{"output": "error: --gzip removed, caf\\udce9", "exit_code": 2}'}
    build_home(home, stale_home(sessions=[[LOADED, broken, ran(WORKS)]]))
    assert improve(chat=Scripted()).changed_skills == ("db-snapshot",)


def test_one_request_that_the_provider_refuses_does_not_block_the_rest(home, server):
    build_home(
        home,
        {"sessions": [[said("Always remember the forbidden word.")], [said("Use the 24-hour clock.")]]},
        server.base_url,
        "m",
    )
    model = Scripted({"clock": "user"})
    server.respond = lambda request: {"status": 400} if "forbidden" in str(request) else model(request)
    assert (improve().status, entries(home, "user")) == ("ok", ["Use the 24-hour clock."])


def test_a_fact_waits_when_the_provider_is_not_there(home, configure):
    build_home(home, {"sessions": [[said("The NAS is at /srv/nas.")]]})
    configure(memory={"memory_char_limit": 10, "provider": "absent"})
    improve(chat=Scripted({"NAS": "machine"}))
    assert [item.waits for item in read_reviewed(home).resting.values()] == [True]


@pytest.mark.parametrize(
    ("words", "answers"),
    [
        ("The NAS is in the hall.", {"text": "The NAS is at /srv/nas."}),
        ("The NAS is at /srv/nas.", {"verdict": "reject"}),
    ],
)
def test_what_was_refused_is_not_paid_for_again_when_other_entries_change(home, words, answers):
    build_home(home, {"sessions": [[said(words)]]})
    model = Scripted({"": "machine"}, **answers)
    assert improve(chat=model).changed_memories == ()
    (home / "memories").mkdir(exist_ok=True)
    (home / "memories" / "MEMORY.md").write_text("The printer jams often.")
    assert improve(chat=model).usage.calls == 1  # to place the new entry


def test_a_lesson_for_a_pinned_skill_is_put_to_the_user_and_not_parked_in_memory(home):
    build_home(home, {"skills": [skill(pinned=True)], "sessions": [[LOADED, said("Dumps go to /mnt/cold now.")]]})
    result = improve(chat=Scripted({"Dumps": "job"}))
    assert (result.changed_memories, result.decisions[0].needs_user) == ((), True)
