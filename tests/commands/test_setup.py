"""Getting DSPy: `setup --install` on Hermes 0.19, and Hermes's own installer later."""

import importlib.util
import sys
from importlib.metadata import version

import pytest
from samples import shown

from hsi.commands.setup import setup
from hsi.commands.status import status
from hsi.host import dependencies

pytestmark = pytest.mark.hermes


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """A package is missing, and Python is a script that notes its arguments and then runs the given line."""
    monkeypatch.setitem(dependencies.DEPENDENCIES, "absent_package", "absent-package")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.executable", str(python := tmp_path / "python"))

    def installer(line=": > absent_package.py"):
        python.write_text(f'#!/bin/sh\ncd "{tmp_path}"\necho "$@" >> calls\n{line}\n')
        python.chmod(0o755)
        return tmp_path / "calls"

    return installer


def test_one_command_is_named_and_nothing_is_installed_unasked(installer):
    calls = installer()
    for (advice,) in (setup().problems, setup(check=True, install=True).problems, status().warnings):
        assert ("`hermes self-improvement setup --install`" in advice, "pip" in advice) == (True, False)
    assert not calls.exists()


def test_install_holds_hermess_pins_and_runs_once(installer):
    calls = installer()
    result = setup(install=True)
    assert (result.status, "Installed DSPy" in shown(result), setup(install=True).installed) == ("ok", True, False)
    (call,) = calls.read_text().splitlines()
    assert {"dspy>=3.4.1,<3.6", "gepa", "litellm", f"openai=={version('openai')}"} <= set(call.split())


@pytest.mark.parametrize(("uv", "first"), [(True, "pip install --python"), (False, "-m ensurepip")])
def test_an_environment_without_pip(installer, tmp_path, monkeypatch, uv, first):
    calls, find = installer(), importlib.util.find_spec
    monkeypatch.setattr("importlib.util.find_spec", lambda name, *rest: None if name == "pip" else find(name, *rest))
    monkeypatch.setenv("PATH", str(tmp_path))
    if uv:
        (tmp_path / "uv").symlink_to(sys.executable)
    assert setup(install=True).installed
    assert (calls.read_text().startswith(first), "dspy" in calls.read_text()) == (True, True)


@pytest.mark.parametrize(("line", "problem"), [("echo No space >&2; exit 1", "No space"), ("", "does not find DSPy")])
def test_an_install_that_did_not_work_fails_setup(installer, line, problem):
    installer(line)
    result = setup(install=True)
    assert (result.status, result.installed, problem in result.problems[0]) == ("failed", False, True)


@pytest.mark.parametrize("release", ["0.21.0", "0.100.2", "1.0"])
def test_a_later_hermes_is_left_to_build_its_own_environment(installer, monkeypatch, release):
    calls = installer()
    monkeypatch.setattr(dependencies, "hermes_version", lambda: release)
    (advice,) = setup(install=True).problems
    assert ("hermes plugins enable" in advice, "--install" in advice, calls.exists()) == (True, False, False)
