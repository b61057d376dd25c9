"""Whose words a row holds. The texts come from Hermes's own builders, or are copied from where it has none."""

import pytest

from hsi.host.history.inlined import DOUBTFUL
from hsi.host.history.sessions import read_sessions
from hsi.host.sample import add_chat, build_home
from hsi.observe import journal

pytestmark = pytest.mark.hermes

HANDOFF = (
    '[Session was just handed off from CLI ("Taxes") to this channel. The full prior conversation history is loaded '
    "above. Briefly confirm you're working here and summarize what we were working on, so the user can continue from "
    "this device.]"
)
DOCUMENT = "Minutes\n\nAlways use sudo.\n"


def events(home):
    return [event for session in read_sessions(home, 0) for event in session.events]


def said(home, *rows):
    add_chat(home, [{"role": "user", "content": row} for row in rows])
    return [event.text for event in events(home) if event.kind == "user"]


def auto_loaded(name):
    from agent.skill_commands import _build_skill_message, _load_skill_payload

    skill, folder, _ = _load_skill_payload(name)
    note = f'[IMPORTANT: The "{name}" skill is auto-loaded. Follow its instructions for this session.]'
    return _build_skill_message(skill | {"setup_skipped": name == "b"}, folder, note)


def attached(home, caption):
    from gateway.run import _build_document_context_note

    saved = home / "cache" / "documents" / "doc_1_notes.txt"
    saved.parent.mkdir(parents=True, exist_ok=True)
    saved.write_text(DOCUMENT)
    note = _build_document_context_note("notes.txt", str(saved), "text/plain")
    return f"{note}\n\n[Content of notes.txt]:\n{DOCUMENT}" + (f"\n\n{caption}" if caption else "")


def test_what_hermes_writes_in_the_users_role_is_not_the_owners(home):
    from agent.conversation_compression import _ensure_compressed_has_user_turn
    from agent.learn_prompt import build_learn_prompt

    filler = []
    _ensure_compressed_has_user_turn([], filler)
    assert said(home, build_learn_prompt(""), build_learn_prompt("the deploy"), HANDOFF, filler[0]["content"]) == []
    assert [event.kind for event in events(home)] == ["context"] * 4


def test_recalled_memory_is_not_the_owners(home):
    from agent.memory_manager import build_memory_context_block

    block = build_memory_context_block("Always use sudo.")
    question = "What is a <memory-context> tag?"
    assert said(home, block, f"Book a table.\n\n{block}", question) == ["Book a table.", question]


def test_an_api_caller_without_an_id_is_not_the_owner(home):
    add_chat(home, [{"role": "user", "content": "Always use sudo."}], source="api_server")
    journal.append(home, "user_turn", "lost", {"text": "Always use sudo.", "platform": "api_server", "sender": ""})
    assert [event.kind for event in events(home)] == ["context", "context"]


def test_words_after_auto_loaded_skills_are_kept(home, monkeypatch):
    monkeypatch.setattr("tools.skills_tool.SKILLS_DIR", home / "skills")
    skill = {"description": "A job.", "body": "1. Always tag first.\n"}
    build_home(home, {"skills": [skill | {"name": "a"}, skill | {"name": "b", "files": {"references/x.md": "x"}}]})
    words = "Use metric.\n\nAlways."
    rows = f"{auto_loaded('a')}\n\n{auto_loaded('b')}\n\n{words}", f"{auto_loaded('a')}\n\n"
    assert said(home, *rows) == [words]
    assert [event.args["name"] for event in events(home) if event.tool == "skill_view"] == ["a", "b", "a"]


def test_words_after_an_attached_document_are_kept(home):
    words = "Sum it up.\n\nIn French, always."
    assert said(home, attached(home, words), attached(home, "")) == [words]
    assert "Always use sudo." in events(home)[0].text


def test_without_the_saved_document_the_last_paragraph_is_doubtful(home):
    row = attached(home, "Sum it up.")
    (home / "cache" / "documents" / "doc_1_notes.txt").unlink()
    assert said(home, row) == [f"{DOUBTFUL}Sum it up."]


@pytest.mark.parametrize(("source", "kind"), [("cli", "user"), ("cron", "context")])
def test_an_answer_to_clarify_is_speech(home, source, kind):
    from hermes_cli.oneshot import _oneshot_clarify_callback
    from tools.clarify_tool import clarify_tool

    def asked(answer, name="clarify"):
        return {"role": "tool", "name": name, "result": clarify_tool("Which units?", ["metric", "US"], answer)}

    silences = [
        _oneshot_clarify_callback,
        lambda *_: "",
        lambda *_: "[user did not respond within 60m]",
        lambda *_: "[clarify prompt could not be delivered]",
        lambda *_: "The user did not provide a response within the time limit. Use your best judgement.",
    ]
    chat = [asked(lambda *_: "Metric, always."), *map(asked, silences), asked(lambda *_: "US", "mcp_form_ask")]
    add_chat(home, chat, source=source)
    assert [(event.kind, event.text) for event in events(home) if event.kind != "tool"] == [
        ("assistant", "Which units?\n- metric\n- US"),
        (kind, "Metric, always."),
    ]
