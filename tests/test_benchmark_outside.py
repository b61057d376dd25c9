"""The mechanics of `./run bench recall` and `descriptions`, against a scripted model."""

import json

import pytest
from scripted import Scripted

from evals.benchmarks import descriptions, recall
from evals.benchmarks.scenarios import Setup
from hsi.domain.knowledge import skill_text

pytestmark = pytest.mark.hermes
TOOLS = [
    {"name": "Sky_1", "description": "Forecasts of rain. " + "It is very good. " * 4, "queries": ["Any rain?"]},
    {"name": "sea", "description": "It is very good. " * 4 + "Tables of tides.", "queries": ["Next tides?"]},
    {"name": "sum", "description": "Adds numbers.", "queries": ["Two numbers?"]},
]


def saved(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_recall_counts_whole_words_in_what_was_written(server, tmp_path, capsys):
    chat = [{"role": "user", "content": "I live in Tromsø, at number 135."}, {"role": "user", "content": "I had soup."}]
    questions = [{"question": "?", "answers": answers} for answers in (["Oslo", "tromsø"], ["35"], ["soup"])]
    path = saved(tmp_path / "people.jsonl", [{"id": "ada", "sessions": [chat], "questions": questions}])
    server.respond = Scripted({"I live": "user"})
    assert recall.run(path, Setup(server.base_url, "scripted"), tmp_path)
    printed = capsys.readouterr().out
    assert "in all: 1 of 3 answers kept (2 stand in the chats), in 32 characters\n  USER.md: 1 answers" in printed
    assert "[apply]" in (tmp_path / "ada.txt").read_text("utf-8")
    with pytest.raises(SystemExit, match="line 1: sessions"):
        recall.run(saved(path, [{"id": "ada"}]), Setup(server.base_url, "scripted"))


def test_a_rewrite_that_loses_a_query_fails(server, home, tmp_path, capsys):
    from agent.prompt_builder import build_skills_system_prompt

    editor, indexes = Scripted(), []

    def respond(body):
        system, user = body["messages"][0]["content"], body["messages"][-1]["content"]
        if not system.startswith(descriptions.CHOOSE):
            return editor(body)
        indexes.append(system.removeprefix(descriptions.CHOOSE))
        lines = dict(line[6:].split(": ") for line in system.splitlines() if line.startswith("    - "))
        words = {number: text.split()[1][:-1] for number, text in json.loads(user).items()}
        return json.dumps(
            {n: next((name for name in lines if word in lines[name]), "sum") for n, word in words.items()}
        )

    server.respond = respond
    assert not descriptions.run(saved(tmp_path / "tools.jsonl", TOOLS), server.base_url, "scripted", tmp_path)
    printed = capsys.readouterr().out
    for part in ("2 too long, 2 rewritten", "\ncut: 2 of 3", "\nours: 1 of 3", "uncut: 3 of 3", "lost: Any rain?"):
        assert part in printed
    assert editor.kernels() == ["DescribeSkill"] * 2
    assert not any(tool["queries"][0] in asked.user for tool in TOOLS for asked in editor.asked)
    for tool in TOOLS:
        (folder := home / "skills" / "tools" / tool["name"]).mkdir(parents=True)
        (folder / "SKILL.md").write_text(skill_text(tool["name"], tool["description"], "Use it."))
    assert indexes[0] in build_skills_system_prompt()
