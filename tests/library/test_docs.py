"""Every Python example in the README and the docs. A page's examples run as one script, with a model on loopback."""

import re

import dspy
import pytest
from conftest import ROOT
from samples import said
from scripted import Scripted

import hsi

PAGES = {
    page.name: code
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (code := "\n".join(re.findall(r"(?ms)^ *```py\w*\n(.*?)^ *```", page.read_text("utf-8"))))
}
WITHOUT_HERMES = ("library.md", "extending.md")


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    texts = {"24-hour": {"text": "Wants times on the 24-hour clock."}, "euros": "user"}
    server.respond = Scripted(
        texts, PlanChange={"reasoning": "So.", "plan": "So."}, other={"new_instruction": "Be wary."}
    )
    (tmp_path / "skills" / "backup").mkdir(parents=True)
    (tmp_path / "skills" / "backup" / "SKILL.md").write_text("---\nname: backup\ndescription: Back up.\n---\nRun it.\n")
    monkeypatch.chdir(tmp_path)
    local = f'"openai/local", api_base="{server.base_url}", api_key="none", model_type="chat", cache=False'

    def run(page):
        code = re.sub(r'(?<=dspy\.LM\()"[^"]*"', local, PAGES[page])
        code = re.sub(r"\b(calls|max_metric_calls)=\d+", r"\1=6", code)
        exec(compile(code, page, "exec"), {"__name__": "example"})
        return capsys.readouterr().out

    yield run
    dspy.configure(lm=None)


def test_the_library_page_prints_what_it_says(run, tmp_path):
    [promised] = re.findall(r"(?s)```text\n(.*?)```", (ROOT / "docs" / "library.md").read_text("utf-8"))
    assert run("library.md").startswith(promised)
    assert {"candidate.json", "program.json"} <= {path.name for path in tmp_path.iterdir()}


def test_a_source_a_guard_and_roles_of_ones_own(run):
    printed = run("extending.md")
    assert re.findall(r"(?m)^(apply|block) user$", printed) == ["apply", "block", "apply", "apply"]
    assert ("memory is mine to write" in printed, printed.endswith("accept\n")) == (True, True)


@pytest.mark.parametrize("page", [page for page in PAGES if page not in WITHOUT_HERMES])
def test_the_other_pages_on_a_home_with_a_change_in_its_inbox(page, run, server, home, configure):
    from hsi.host.sample import build_home

    build_home(home, {"sessions": [[said("Always give me times on the 24-hour clock.")]]})
    route = {"provider": "custom", "base_url": server.base_url, "model": "local"}
    routes = dict.fromkeys(("planner", "planner_memory", "editor", "evaluator"), route)
    configure({"review": "always", "model": routes, "context_tokens": 32_000})
    hsi.improve(chat=server.respond)
    before = hsi.inbox()
    run(page)
    assert hsi.inbox() != before
