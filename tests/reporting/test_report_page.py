"""The HTML page, from a month of real runs with a scripted model, and in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
import time

import pytest
from samples import BUILD_BOX, STUMBLE, WORKS, ran, said, shown, skill, skill_file, stale_home, stores, viewed
from scripted import Scripted, replacing

from hsi.commands.improve import improve
from hsi.commands.report import report
from hsi.domain.change import Change, Edit
from hsi.domain.decision import Decision
from hsi.domain.episode import Episode
from hsi.domain.evidence import Evidence
from hsi.domain.knowledge import skill_text
from hsi.domain.value import digest
from hsi.host.sample import add_chat, build_home
from hsi.reporting.views.html import html as page
from hsi.store.candidates import CalibrationLine, record_calibration
from hsi.surface import cli

pytestmark = pytest.mark.hermes
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = '<img src="x.png"></div><script>document.title = "ran"</script> {{ 7 * 7 }} ' + "long" * 60

PUSH = ran("sitectl push --prod --tag v41", "error: --prod was replaced by --env", 2)
PUSHED = ran("sitectl push --env production --tag v41")
DEPLOY = [said("Publish the site."), viewed("site-deploy"), PUSH, PUSHED]
RENEW = ran("certctl renew --all", "error: unknown option --all", 2)
RENEWAL = [said("Renew the certificates."), viewed("cert-renewal"), RENEW, ran("certctl renew --due")]
FLAKY = [said("Build the docs."), ran("make docs", "error: timed out fetching the theme", 1)]
USED = [said("Snapshot the database."), viewed("db-snapshot"), ran(WORKS)]
# By days ago: the chats, after which `improve` runs.
MONTH = {
    26: [STUMBLE, FLAKY],
    21: [RENEWAL, RENEWAL],
    17: [USED, [said("Always use the 24-hour clock.")]],
    12: [USED, FLAKY, FLAKY],
    6: [USED, FLAKY],
    0.5: [DEPLOY, DEPLOY, [said("SSH on wren moved to port 2290.")]],
}


def play_a_month(home, monkeypatch):
    deploy = "# Deploy\n\n1. Build with `sitectl build`.\n2. Publish with `sitectl push --prod --tag <version>`.\n"
    skills = [
        skill(),
        skill("site-deploy", deploy, description="Publish the website."),
        skill("cert-renewal", "# Renewal\n\n1. Run `certctl renew --all`.\n", description="Renew TLS certificates."),
        skill(
            "invoices",
            "# Invoices\n\nRun `python scripts/export.py` in this skill.\n",
            description="Export invoices.",
            files={"scripts/check.py": ""},
        ),
    ]
    build_home(home, {"skills": skills, "memory": [BUILD_BOX]})
    model = Scripted(
        {"clock": "user", "moved": "machine"},
        WriteEntry=replacing("2201", BUILD_BOX.replace("2201", "2290"), retired=["2201"]),
    )
    clock, back = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: clock() - back[0] * 86_400)
    for back[0], chats in MONTH.items():
        for number, chat in enumerate(chats):
            add_chat(home, chat, at=time.time() - 3600 - (len(chats) - number - 1) * 86_400)
        improve(chat=model)
        report()
    back[0] = 0
    add_chat(home, [said("Publish from wren."), viewed("site-deploy"), PUSHED, ran("ssh -p 2290 wren")])
    add_chat(home, [said("The certificates expire soon."), RENEW])
    line = CalibrationLine(at=clock() - 4 * 86_400, status="promoted", before=0.6, after=0.8, roles=("editor",))
    record_calibration(home, line)


def add_many_changes(home, number):
    """Straight into the ledger and the files. Every ninth is then undone by hand."""
    texts = {f"job-{n}": skill_text(f"job-{n}", f"Do job {n}.", f"# Job {n}\n") for n in range(8)}
    undone, lines = [], []
    for n in range(number):
        name, line = f"job-{n % 8}", f"- Pass flag{n}x to tool{n}y.\n"
        edit = Edit(place="skill", skill=name, before=texts[name], after=texts[name] + line)
        texts[name] += line
        undone += [line] * (n % 9 == 0)
        episode = Episode(
            id=digest(str(n)),
            at=time.time() - 3600 - (number - n) * 60,
            run="",
            change=Change(kind="patch", target=edit.target, edits=(edit,)),
            decision=Decision(action="mutate_skill"),
            evidence=Evidence(kind="conversation", score=n % 5, said=[{"text": f"Always pass flag{n}x."}]),
        )
        lines.append(episode.model_dump_json() + "\n")
    for name, text in texts.items():
        skill_file(home, name).parent.mkdir(parents=True)
        skill_file(home, name).write_text("".join(line for line in text.splitlines(True) if line not in undone))
    ledger = home / "self-improvement" / "ledgers" / "episodes.jsonl"
    ledger.parent.mkdir(parents=True, exist_ok=True)
    with ledger.open("a") as file:
        file.writelines(lines)


def chromium(folder, *arguments):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *flags.split(), f"--user-data-dir={folder / 'profile'}", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


def test_the_page_tells_a_month(home, monkeypatch):
    play_a_month(home, monkeypatch)
    result = report()
    assert {(c.target, c.outcome.verdict) for c in result.changes} == {
        ("skill:site-deploy", "held"),
        ("memory", "held"),
        ("skill:cert-renewal", "recurred"),
    }
    marked = {trend.summary.split()[0]: [mark.verdict for mark in trend.changes] for trend in result.failures}
    assert marked == {"snapdb": ["held"], "sitectl": ["held"], "certctl": ["recurred"], "make": []}
    text = page(result)
    assert text.count('class="mark held"') == 2
    assert "on port <mark>2290</mark>, and" in text
    for part in (
        "3 of 4",
        "scripts/export.py",
        "the skill was never loaded",
        "60% → 80%",
        "of 2,200",
        "Tokens a day",
        "Rehearsal",
    ):
        assert part in text


def test_many_changes_are_newest_first_with_an_index_and_all_that_did_not_hold(home):
    build_home(home, {})
    add_many_changes(home, 72)
    result, ids = report(), [digest(str(n)) for n in reversed(range(72))]
    text = page(result)
    assert re.findall(r'id="change-(\w+)"', text) == ids
    assert set(re.findall(r'href="#change-(\w+)"', text.split("<nav")[1].split("</nav")[0])) == set(ids)
    assert [change.id for change in result.not_held] == ids[8::9]
    assert text.split('id="not-held"')[1].split("</section")[0].count("undone by hand") == 8
    for part in ("72 changes", "job-0 (9), job-1 (9)", "and 52 more", "Did not hold"):
        assert part in shown(result)
    assert len(report(since_hours=0.5).not_held) == 8


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_in_a_browser_text_stays_text_and_fits_and_nothing_is_fetched(home, tmp_path):
    build_home(home, {"skills": [skill(body=skill()["body"].replace("2. ", f"2. {MARKUP} "))]})
    assert cli.main(["report", "--html", str(tmp_path / "empty.html")]) == 0
    add_chat(home, STUMBLE)
    improve(chat=Scripted())
    add_many_changes(home, 72)
    assert cli.main(["report", "--html", str(tmp_path / "busy.html")]) == 0
    frames = (f'<iframe src="{name}.html" width="{w}"></iframe>' for name in ("empty", "busy") for w in (340, 1300))
    (tmp_path / "frames.html").write_text(
        "".join(frames)
        + """<script>onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")]
        .map(frame => frame.contentDocument).map(page => ({
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            active: page.querySelectorAll("script, [src], [href]:not([href^=data], [href^='#'])").length,
            fetched: page.defaultView.performance.getEntriesByType("resource").length,
            styled: page.defaultView.getComputedStyle(page.querySelector(".columns")).display,
            needs: page.querySelector("#needs").offsetTop,
            changes: [...page.querySelectorAll(".change h3")].filter(title => title.checkVisibility()).length,
            text: page.body.innerText,
        })))</script>"""
    )
    dom = chromium(tmp_path, "--dump-dom", (tmp_path / "frames.html").as_uri())
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert [(one["overflow"], one["active"], one["fetched"], one["styled"]) for one in seen] == [(0, 0, 0, "grid")] * 4
    assert "Nothing learned yet" in seen[0]["text"]
    assert MARKUP in seen[2]["text"]
    assert [(one["changes"], one["needs"] < 600) for one in seen[2:]] == [(73, True)] * 2


@pytest.mark.parametrize("name", [".", "no-such-folder/page.html"])
def test_a_page_that_cannot_go_there_is_wrong_usage(home, tmp_path, capsys, name):
    build_home(home, stale_home())
    assert cli.main(["report", "--html", str(tmp_path / name)]) == 2
    assert "--html" in capsys.readouterr().err
    assert cli.main(["demo", "--html", str(tmp_path / name)]) == 2
    assert not list(tmp_path.iterdir())


def test_the_demo_writes_its_page_and_keeps_its_home_but_enters_no_other(home, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("hsi.surface.demo.replaying", lambda path: Scripted())
    kept, file = tmp_path / "sample home", tmp_path / "demo.html"
    assert cli.main(["demo", "--html", str(file), "--home", str(kept)]) == 0
    assert f"HERMES_HOME='{kept}' " in capsys.readouterr().out
    assert "/self-improvement undo" in file.read_text("utf-8")
    assert (kept / "plugins" / "hermes-self-improvement" / "dashboard" / "manifest.json").is_file()
    assert not (home / "self-improvement").exists()
    before = stores(kept)
    assert [cli.main(["demo", "--home", str(path)]) for path in (kept, file)] == [2, 2]
    assert stores(kept) == before
