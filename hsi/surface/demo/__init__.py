"""`hsi demo`: the real commands and Hermes's real tools, on a sample home in a temporary folder."""

import contextlib
import dataclasses
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hsi.commands.improve import improve
from hsi.commands.report import ReportResult, report
from hsi.domain.chat import Chat, ChatReply, ChatRequest
from hsi.domain.errors import HsiError, UsageError
from hsi.domain.value import Value
from hsi.host.runtime import hermes_version
from hsi.host.sample import add_chat, build_home
from hsi.host.tab import link_tab
from hsi.lm.litellm_chat import litellm_chat
from hsi.lm.recording import recording, replaying
from hsi.reporting.line import Line
from hsi.reporting.views.files import page_path, published
from hsi.resources import data_path
from hsi.surface.text import lines_of

_HERE = Path(__file__).parent


class DemoResult(Value):
    status: str = "ok"
    recorded: bool
    report: ReportResult
    story: tuple[Line, ...]
    home: str = ""  # if it was kept


def demo(
    model: str | None,
    base_url: str,
    record: str | None,
    progress: Callable[[str], None],
    *,
    html: str | None = None,
    keep: str | None = None,
) -> DemoResult:
    if not model and (base_url or record):
        raise UsageError("--base-url and --record need --model")
    if hermes_version() is None:
        raise HsiError("the demo needs Hermes; in the checkout, `./run demo` installs it")
    page, kept = None if html is None else page_path(html), None if keep is None else _new_folder(keep)
    chat = litellm_chat(model, base_url) if model else replaying(_HERE / "replies.jsonl")
    chat = _on_one_day(recording(chat, Path(record)) if record else chat)
    source = f"The model is {model}." if model else "The replies were recorded from a frontier model, through a relay."
    with _sample_home(kept) as home:
        story = [Line(f"{source} The chats are samples; everything else is real.", "quiet")]
        story += _story(home, chat, progress)
        result = published(report(), page) if page else report()
        story += [Line(), Line(f"Page: {page}")] if page else []
        story += _with_dashboard(kept) if kept else []
        return DemoResult(recorded=not model, report=result, story=tuple(story), home=str(kept or ""))


def _new_folder(name: str) -> Path:
    """The demo writes a configuration, skills and memory, so it must never be let into a real home."""
    folder = Path(name).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"--home takes a new or empty folder, and {folder} is not one")
    return folder


def _with_dashboard(home: Path) -> Iterator[Line]:
    """Hermes looks for a tab only in the home's own plugins folder."""
    link_tab(home)
    if ((checkout := data_path("dashboard").parent) / "plugin.yaml").exists():
        (home / "plugins").mkdir(exist_ok=True)
        (home / "plugins" / "hermes-self-improvement").symlink_to(checkout, target_is_directory=True)
    hermes = shutil.which("hermes", path=os.path.dirname(sys.executable)) or "hermes"
    yield from (Line(), Line(f"The sample home is kept in {home}. To see it in the dashboard:"))
    yield Line(f"  HERMES_HOME={shlex.quote(str(home))} {shlex.quote(hermes)} dashboard")


def _on_one_day(chat: Chat) -> Chat:
    """The sample chats are dated from today, and a recording is looked up by its prompt."""

    def ask(request: ChatRequest) -> ChatReply:
        messages = [m | {"content": re.sub(r"\d{4}-\d\d-\d\d", "2026-01-15", m["content"])} for m in request.messages]
        return chat(dataclasses.replace(request, messages=messages))

    return ask


def _story(home: Path, chat: Chat, progress: Callable[[str], None]) -> Iterator[Line]:
    sample = json.loads((_HERE / "home.json").read_text("utf-8"))
    build_home(home, sample)
    yield from _chapter("1. Last week's chats")
    for messages in sample["sessions"]:
        yield from _transcript(messages)
    result = improve(chat=chat, progress=progress)
    if result.error:
        raise HsiError(result.error)
    yield from _chapter("2. hermes self-improvement improve")
    yield from (line for line in lines_of(result) if str(home) not in line.text)
    yield from _chapter("3. Later chats")
    for messages in sample["later"]:
        add_chat(home, messages)
        yield from _transcript(messages)
    yield from _chapter("4. hermes self-improvement report")
    yield from (line for line in lines_of(report()) if str(home) not in line.text)


def _chapter(title: str) -> list[Line]:
    return [Line(), Line(f"── {title}", "heading")]


def _transcript(messages: list[dict[str, Any]]) -> Iterator[Line]:
    for message in messages:
        if message["role"] == "user":
            yield Line(f"you: {message['content']}")
        elif message["role"] == "assistant":
            yield Line(f"  agent: {message['content']}", "quiet")
        elif message.get("name") == "terminal":
            failed = message["result"]["exit_code"]
            yield Line(
                f"  $ {message['args']['command']}  → {message['result']['output']}", "removed" if failed else "quiet"
            )


@contextlib.contextmanager
def _sample_home(kept: Path | None) -> Iterator[Path]:
    own = os.environ.get("HERMES_HOME")
    with contextlib.nullcontext(str(kept)) if kept else tempfile.TemporaryDirectory(prefix="hsi-demo-") as folder:
        os.environ["HERMES_HOME"] = folder
        try:
            yield Path(folder)
        finally:
            del os.environ["HERMES_HOME"]
            os.environ.update({"HERMES_HOME": own} if own else {})
