"""The plugin as users get it: built or cloned, and run outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from conftest import PLUGIN, ROOT
from live_dashboard import Dashboard
from samples import FIXED, skill_file, stale_home
from scripted import Scripted

from hsi.host.sample import build_home

pytestmark = pytest.mark.hermes


@pytest.fixture
def copy(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    return shutil.copytree(ROOT, tmp_path / PLUGIN, symlinks=True, ignore=ignored)


def hermes(home, *arguments, **env):
    command = [sys.executable, "-m", "hermes_cli.main", *arguments]
    done = subprocess.run(
        command, cwd=home, env=os.environ | env, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def does_its_job(home, server, **env):
    server.respond = Scripted()
    assert json.loads(hermes(home, "self-improvement", "improve", "--json", **env))["changed_skills"] == ["db-snapshot"]
    assert FIXED in skill_file(home).read_text()
    hermes(home, "self-improvement", "report", "--html", "report.html", **env)
    assert "db-snapshot" in (home / "report.html").read_text()


def test_from_a_git_url_with_hermes_plugins_install(home, server, copy):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Test"]):
        subprocess.run(["git", *arguments], cwd=copy, check=True)
    build_home(home, stale_home(), server.base_url, "fake")
    hermes(home, "plugins", "install", copy.as_uri(), "--enable")
    does_its_job(home, server)


def test_from_a_wheels_entry_point(home, server, copy, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path], cwd=copy, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    sources = [
        path
        for folder in ("hsi", "signatures", "modules", "overlays", "skills", "dashboard")
        for path in (copy / folder).rglob("*.*")
    ]
    assert {"hsi/" + path.relative_to(copy).as_posix().removeprefix("hsi/") for path in sources} <= packed
    build_home(home, stale_home(), server.base_url, "fake")
    does_its_job(home, server, PYTHONPATH=str(tmp_path / "site"))
    hermes(home, "self-improvement", "setup", PYTHONPATH=str(tmp_path / "site"))
    with Dashboard(home, PYTHONPATH=str(tmp_path / "site")) as dashboard:
        assert dashboard.http.get(f"/dashboard-plugins/{PLUGIN}/app.js").status_code == 200
        assert "db-snapshot" in dashboard.call("overview").json()["cards"][0]["title"]


def test_no_requirement_names_hermes():
    """From 0.21 that fails the workspace lock, and the plugin stays disabled."""
    stored = tomllib.loads((ROOT / "pyproject.toml").read_text())
    groups = stored["project"]["optional-dependencies"] | stored.get("dependency-groups", {})
    assert "hermes" not in str([stored["project"]["dependencies"], *groups.values()]).lower()


def test_the_install_scan_finds_no_system_path_or_key_outside_the_tests(copy):
    from tools.skills_guard import scan_file

    # Later versions of the scan pass these in a plugin's code, or where they are only named or matched.
    passed = {"python_os_environ", "python_environ_get_secret", "agent_config_mod", "sudo_usage", "dump_all_env"}
    files = [path for path in copy.rglob("*") if path.is_file() and not path.is_relative_to(copy / "tests")]
    found = [finding for path in files for finding in scan_file(path, str(path.relative_to(copy)))]
    assert [item for item in found if item.severity in ("high", "critical") and item.pattern_id not in passed] == []
