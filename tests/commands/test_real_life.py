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
from scripted import Scripted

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
        ("`npm install`, `npm install eslint`, then npm install more", "npm install", "npm ci", "`npm ci`, `npm install eslint`, then npm install more"),
        ("Run `make`. Then make sure.", "make", "make all", "Run `make all`. Then make sure."),
        ("```sh\nt dump \\\n  --gzip  # small\n```", "t dump --gzip", "t dump --zstd", "```sh\nt dump --zstd  # small\n```"),
        ("Run t dump --gzip first.", "t dump --gzip", "t dump --zstd", "Run t dump --zstd first."),
        ("`site build`, `site publish --prod`", "site build && site publish --prod", "site build && site publish --live", "`site build`, `site publish --live`"),
        ("`site build && site publish --prod`", "site build && site publish --prod", "site build && site publish --live", "`site build && site publish --live`"),
        ("`t dump --gzip`", "t dump --gzip", "t dump --zstd\nls -la /srv", "`t dump --zstd`"),
        ("`t dump --gzip`", "t dump --gzip", "t dump --zstd 2>&1 | tail -5", "`t dump --zstd`"),
        ("`cd <repo> && t dump --gzip`", "cd /a && t dump --gzip", "t dump --zstd", "`cd <repo> && t dump --zstd`"),
        ("`csvlint check <file>`", "csvlint check reprot.csv", "csvlint check report.csv", None),
        ("`csvlint check <file>`", "csvlint check a.csv --fast", "csvlint check a.csv", None),
        ("`git push origin main`", "git push origin main", "git push --force origin main", None),
    ],
)  # fmt: skip
def test_a_fix_changes_the_faulty_command_and_nothing_else(home, text, failed, worked, expected):
    chat = [LOADED, ran(failed, f"error: try {worked}", 1), ran(worked)]
    build_home(home, {"skills": [skill(body=text)], "sessions": [chat]})
    improve(chat=Scripted(next_command=lambda question: "true"))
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


@pytest.mark.parametrize(
    "stored",
    [
        [
            f"Backups of the {name} database run nightly and are copied to the offsite bucket."
            for name in ("staging", "billing")
        ],
        ["The team likes tabs over spaces.", "The team likes spaces over tabs."],
        ["## Staging\n- SSH is on port 22.\n\n## Production\n- SSH is on port 22."],
    ],
)
def test_different_facts_are_not_duplicates(home, stored):
    build_home(home, {"memory": stored})
    improve(chat=Scripted())
    assert entries(home) == stored


def test_a_markdown_item_is_changed_under_its_own_heading(home):
    text = "## Staging\n- SSH is on port 22.\n\n## Production\n- SSH is on port {}."
    build_home(home, {"memory": [text.format(22)], "sessions": [[said("Production SSH is now on port 2299.")]]})
    production = lambda question: "contradicts e" + ("1" if "Production" in question.given("e1") else "2")  # noqa: E731
    improve(chat=Scripted({"2299": "environment_fact"}, relation=production, text="SSH is on port 2299."))
    assert entries(home) == [text.format(2299)]


def test_the_same_words_in_another_order_are_a_correction(home):
    build_home(home, {"user": ["Prefers npm, not pnpm."], "sessions": [[said("Prefers pnpm, not npm.")]]})
    improve(chat=Scripted({"Prefers": "user_pref"}, relation="contradicts e1"))
    assert entries(home, "user") == ["Prefers pnpm, not npm."]


def test_no_line_can_be_put_inside_a_code_block(home):
    text = "Steps:\n```sh\nsnapdb dump \\\n  --all\n```\n"
    build_home(
        home, {"skills": [skill(body=text)], "sessions": [[LOADED, said("Always tell Ops before snapdb runs.")]]}
    )
    improve(chat=Scripted({"Ops": "procedure"}, line=lambda question: question.fields["line"][-1], operation="replace"))
    assert body(home) == text + "Always tell Ops before snapdb runs.\n"


def test_a_new_skills_steps_are_the_commands_that_ran(home):
    steps = [
        "sudo -u postgres pg_dump shop",
        "cd /srv/web && RAILS_ENV=staging rake reset",
        "cat dump.sql | psql staging",
        "for f in a b; do gzip $f; done",
    ]
    build_home(home, {"sessions": [[said("Do the weekly job."), *map(ran, steps)]] * 2})
    improve(chat=Scripted())
    assert "\n".join(f"{n}. `{step}`" for n, step in enumerate(steps, 1)) in body(home, "weekly-job")


@pytest.mark.parametrize(
    ("words", "draft"),
    [
        ("Never use emoji in commit messages.", "Use emoji in commit messages."),
        ("Logs are in /srv/MyApp/Logs.", "Logs are in /srv/myapp/logs."),
    ],
)
def test_a_note_that_changes_the_meaning_gives_way_to_the_users_words(home, words, draft):
    build_home(home, {"sessions": [[said(words)]]})
    improve(chat=Scripted({"": "environment_fact"}, text=draft))
    assert entries(home) == [f"“{words}”"]


def test_a_preference_after_anything_else_is_no_mere_answer(home):
    chat = [
        {"role": "assistant", "content": "Here is the report. Anything else?"},
        said("I prefer reports as bullet points."),
    ]
    build_home(home, {"sessions": [chat]})
    assert improve(chat=Scripted({"bullet": "user_pref"})).changed_memories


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
        ("Your note on db-snapshot is wrong.", {"situation": "different"}),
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
    model = Scripted({"clock": "user_pref"})
    server.respond = lambda request: {"status": 400} if "forbidden" in str(request) else model(request)
    assert (improve().status, entries(home, "user")) == ("ok", ["Use the 24-hour clock."])


def test_a_fact_waits_when_the_provider_is_not_there(home, configure):
    build_home(home, {"sessions": [[said("The NAS is at /srv/nas.")]]})
    configure(memory={"memory_char_limit": 10, "provider": "absent"})
    improve(chat=Scripted({"NAS": "environment_fact"}))
    assert len(read_reviewed(home).held) == 1


@pytest.mark.parametrize(
    ("words", "answers"), [("My keys are in ~/.ssh/work.", {}), ("The NAS is at /srv/nas.", {"verdict": "reject"})]
)
def test_what_was_refused_is_not_paid_for_again_when_other_entries_change(home, words, answers):
    build_home(home, {"sessions": [[said(words)]]})
    model = Scripted({"": "environment_fact"}, **answers)
    assert improve(chat=model).changed_memories == ()
    (home / "memories").mkdir(exist_ok=True)
    (home / "memories" / "MEMORY.md").write_text("The printer jams often.")
    assert improve(chat=model).usage.calls == 1  # to place the new entry


def test_the_users_words_on_a_pinned_skills_fix_are_not_parked_in_memory(home):
    chat = [LOADED, FAILURE, said("The dumps go to /mnt/cold these days."), ran("snapdb dump --gzip --out /mnt/cold")]
    build_home(home, {"skills": [skill(pinned=True)], "sessions": [chat]})
    assert improve(chat=Scripted({"dumps": "environment_fact"})).changed_memories == ()


@pytest.mark.parametrize(
    ("draft", "bucket"), [("The user ID is mia_3668.", "skip"), ("The user ID is omar_17.", "defer")]
)
def test_a_note_that_repeats_or_rivals_a_stored_one_is_not_added(home, draft, bucket):
    build_home(home, {"user": ["The user ID is mia_3668."], "sessions": [[said(f"Hello there. {draft}")]]})
    result = improve(chat=Scripted({"": "user_pref"}, text=draft))
    assert (result.decisions[0].bucket, result.changed_memories) == (bucket, ())


@pytest.mark.parametrize(
    ("chat", "stored"),
    [
        ([said("glaze orders since the 3rd")], False),
        ([said("which shelf would that one be on?")], False),
        ([said("The kiln runs firmware 4.")], True),
        ([said("the kiln runs firmware 4, is that the newest")], True),
        ([said("the logs are in /var/kiln")], True),
        ([said("hello"), {"role": "assistant", "content": "Firmware 3 it is."}, said("the kiln runs firmware 4")], True),
    ],
)  # fmt: skip
def test_the_planner_may_call_a_fragment_that_opens_a_chat_a_request(home, chat, stored):
    build_home(home, {"sessions": [chat]})
    result = improve(chat=Scripted({"hello": "small_talk", "": "environment_fact"}))
    assert bool(result.changed_memories) == stored


@pytest.mark.parametrize(("rest", "firmware"), [("Draft a short notice.", 5), ("That is for today only.", 4)])
def test_a_changed_fact_is_found_in_a_one_off_unless_a_sentence_limits_it(home, rest, firmware):
    words = f"The kiln runs firmware 5. {rest}"
    build_home(home, {"memory": ["The kiln runs firmware 4."], "sessions": [[said(words)]]})
    types = {words: "one_off", "today only": "one_off", "kiln": "environment_fact"}
    improve(chat=Scripted(types, relation="contradicts e1", text="The kiln runs firmware 5."))
    assert entries(home, "memory") == [f"The kiln runs firmware {firmware}."]


def test_a_quotation_that_rivals_a_stored_note_is_not_added(home):
    build_home(home, {"user": ["“My user ID is mia_3668.”"], "sessions": [[said("My user ID is omar_17.")]]})
    result = improve(chat=Scripted({"": "user_pref"}, text="The account is number 404."))  # refused, so it is quoted
    assert (result.decisions[0].bucket, result.changed_memories) == ("defer", ())


def test_another_program_given_the_same_files_is_the_fix(home):
    old, new = "oldpack join in/*.wav -o mix.wav", "mixer audio merge in/*.wav --into mix.wav"
    chat = [viewed("mixing"), ran(old, "oldpack: command not found", 127), ran("cp mix.wav /srv/out"), ran(new)]
    mixing = {"name": "mixing", "description": "Mix the takes.", "body": f"Run `{old}`.\n"}
    build_home(home, {"skills": [mixing], "sessions": [chat]})
    improve(chat=Scripted())
    assert body(home, "mixing").strip() == f"Run `{new}`."
