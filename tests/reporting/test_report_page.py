"""The HTML page, from a month of real runs with a scripted model, and in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
import time

import pytest
from samples import BUILD_BOX, STUMBLE, WORKS, ran, said, skill, stale_home, viewed
from scripted import Scripted, replacing

from hsi.commands.improve import improve
from hsi.commands.report import report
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
    shown = page(result)
    assert shown.count('class="mark held"') == 2
    assert "on port <mark>2290</mark>, and" in shown
    for part in (
        "3 of 4",
        "scripts/export.py",
        "the skill was never loaded",
        "60% → 80%",
        "of 2,200",
        "Tokens a day",
        "Rehearsal",
    ):
        assert part in shown


@pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
def test_in_a_browser_text_stays_text_and_fits_and_nothing_is_fetched(home, tmp_path):
    build_home(home, {"skills": [skill(body=skill()["body"].replace("2. ", f"2. {MARKUP} "))]})
    assert cli.main(["report", "--html", str(tmp_path / "empty.html")]) == 0
    add_chat(home, STUMBLE)
    improve(chat=Scripted())
    assert cli.main(["report", "--html", str(tmp_path / "busy.html")]) == 0
    frames = (f'<iframe src="{name}.html" width="{w}"></iframe>' for name in ("empty", "busy") for w in (340, 1300))
    (tmp_path / "frames.html").write_text(
        "".join(frames)
        + """<script>onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")]
        .map(frame => frame.contentDocument).map(page => ({
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            active: page.querySelectorAll("script, [src], [href]:not([href^=data])").length,
            fetched: page.defaultView.performance.getEntriesByType("resource").length,
            styled: page.defaultView.getComputedStyle(page.querySelector(".columns")).display,
            text: page.body.innerText,
        })))</script>"""
    )
    dom = chromium(tmp_path, "--dump-dom", (tmp_path / "frames.html").as_uri())
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert [(one["overflow"], one["active"], one["fetched"], one["styled"]) for one in seen] == [(0, 0, 0, "grid")] * 4
    assert "Nothing learned yet" in seen[0]["text"]
    assert MARKUP in seen[2]["text"]


@pytest.mark.parametrize("name", [".", "no-such-folder/page.html"])
def test_a_page_that_cannot_go_there_is_wrong_usage(home, tmp_path, capsys, name):
    build_home(home, stale_home())
    assert cli.main(["report", "--html", str(tmp_path / name)]) == 2
    assert "--html" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
