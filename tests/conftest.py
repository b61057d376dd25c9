"""Every test gets its own empty Hermes home, no credentials, and no way off this machine."""

import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from model_server import ModelServer

ROOT = Path(__file__).resolve().parent.parent
PLUGIN = "hermes-self-improvement"
HAS_HERMES = importlib.util.find_spec("hermes_constants") is not None

# What Hermes remembers for the life of a process, and would carry from one test into the next.
CACHES = {
    "hermes_cli.config": ("_LOAD_CONFIG_CACHE", "_RAW_CONFIG_CACHE", "_LAST_EXPANDED_CONFIG_BY_PATH"),
    "agent.auxiliary_client": ("_client_cache", "_aux_unhealthy_until"),
    "agent.skill_utils": ("_EXTERNAL_DIRS_CACHE", "_RAW_CONFIG_CACHE"),
}


def pytest_configure(config):
    config.addinivalue_line("markers", "hermes: needs hermes-agent, and is skipped without it")
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # read on import, which collection may cause
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in a shell's background starts with it ignored


def pytest_runtest_setup(item):
    if not HAS_HERMES and (item.get_closest_marker("hermes") or {"hermes", "configure"} & set(item.fixturenames)):
        pytest.skip("hermes-agent is not installed")


@pytest.fixture(scope="session")
def dead_url():
    """A loopback port that we hold and that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, dead_url):
    user = tmp_path_factory.mktemp("user")
    home = user / ".hermes"
    home.mkdir()
    for name in list(os.environ):
        if name.startswith(("HERMES_", "AWS_", "XDG_")) or name.endswith(("_KEY", "_TOKEN", "_BASE_URL", "_API_BASE")):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": str(user),
        "HERMES_HOME": str(home),
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "TIRITH_ENABLED": "false",  # a scanner that Hermes would download
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    # Hermes's update and model look-ups have no off switch; a proxy that refuses ends them at once.
    proxies = {"http_proxy": dead_url, "https_proxy": dead_url, "all_proxy": "", "no_proxy": "127.0.0.1,localhost"}
    for name, value in proxies.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    monkeypatch.setattr("hsi.lm.patience.FIRST_WAIT", 0.001)
    for module, caches in CACHES.items():
        for cache in caches:
            getattr(sys.modules.get(module), cache, {}).clear()
    return home


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
    assert not server.errors


@pytest.fixture
def configure(home):
    """Replace sections of config.yaml: `configure(memory={...})`. `settings={...}` sets this plugin's own."""

    def configure(settings=None, **sections):
        from hermes_cli.config import read_raw_config

        config = read_raw_config() | sections
        if settings is not None:
            config.setdefault("plugins", {})["entries"] = {PLUGIN: {"settings": settings}}
        lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items())
        (home / "config.yaml").write_text("".join(lines), encoding="utf-8")

    return configure


@pytest.fixture
def hermes(home):
    """Run the real command line, with this checkout as a directory plugin. `build_home` enables it."""
    (home / "plugins").mkdir(exist_ok=True)
    (home / "plugins" / PLUGIN).symlink_to(ROOT)

    def hermes(*args, timeout=300, env=None):
        return subprocess.run(
            [sys.executable, "-m", "hermes_cli.main", *map(str, args)],
            cwd=home.parent,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )

    return hermes
