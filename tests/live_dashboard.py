"""The real `hermes dashboard` on a loopback port, and Chromium to drive it."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import pytest
from conftest import PLUGIN

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PATIENCE = 120  # seconds, for a busy machine; nothing waits this long when all is well


def until(found):
    deadline = time.monotonic() + PATIENCE
    while not (value := found()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


class Dashboard:
    """`with` starts and kills it. A second `with` is a restart: the same port, and a new token."""

    def __init__(self, home, **env):
        self.home, self.env = home, env
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=PATIENCE)

    def __enter__(self):
        command = [sys.executable, "-m", "hermes_cli.main", "dashboard", "--no-open", "--host", "127.0.0.1"]
        self.log = self.home.parent / "dashboard.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port)],
                cwd=self.home.parent,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.token = until(self._token)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def _token(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return re.search(r'__HERMES_SESSION_TOKEN__\s*=\s*"(.+?)"', self.http.get("/").text)[1]

    def call(self, route, body=None, **params):
        method, headers = "GET" if body is None else "POST", {"X-Hermes-Session-Token": self.token}
        return self.http.request(method, f"/api/plugins/{PLUGIN}/{route}", json=body, params=params, headers=headers)


@contextmanager
def browser_page(width=1280, height=900):
    """Fails on an error in a script, and on a request by the tab that would leave the machine."""
    api = pytest.importorskip("playwright.sync_api")
    if not BROWSER:
        pytest.skip("Chromium is not installed")
    api.expect.set_options(timeout=PATIENCE * 1000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])
        page, faults = browser.new_page(viewport={"width": width, "height": height}, reduced_motion="reduce"), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (faults.append(route.request.url), route.abort())
        )
        yield page
        browser.close()
    assert faults == []
