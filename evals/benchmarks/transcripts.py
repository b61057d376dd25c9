"""What `improve` proposes for foreign transcripts: JSONL, each line with `messages` in OpenAI's form."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evals.benchmarks.scenarios import hermes, install_plugin
from hsi.host.sample import add_chat, build_home
from hsi.reporting.line import diff_lines

_UNLIMITED = {"calls": 5000, "tokens": 10**7, "minutes": 600, "changes": 100}


def messages_of(transcript: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    arguments: dict[str, str] = {}
    for message in transcript:
        arguments |= {call["id"]: call["function"]["arguments"] for call in message.get("tool_calls") or ()}
        if message["role"] == "tool":
            args = json.loads(arguments[message["tool_call_id"]])
            yield {"role": "tool", "name": message["name"], "args": args, "result": message["content"]}
        elif message["role"] in ("user", "assistant") and message.get("content"):
            yield {"role": message["role"], "content": message["content"]}


def run(path: Path, base_url: str, model: str) -> None:
    transcripts = [json.loads(line)["messages"] for line in path.read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        build_home(home, {}, base_url, model)
        install_plugin(home)
        for name, limit in _UNLIMITED.items():
            hermes(home, "config", "set", f"plugins.entries.hermes-self-improvement.settings.budget.{name}", str(limit))
        for number, transcript in enumerate(transcripts):
            add_chat(home, list(messages_of(transcript)), at=time.time() - (len(transcripts) - number) * 600)
        result = json.loads(hermes(home, "self-improvement", "improve", "--dry-run", "--json").stdout)
    for decision in result["decisions"]:
        if decision["bucket"] == "apply" or decision["inbox"]:
            print(f"{'inbox' if decision['inbox'] else 'apply'}: {decision['evidence'][:300]}")
            print(*diff_lines(decision["diff"]), sep="\n")
    print(*Counter((d["bucket"], d["reason"]) for d in result["decisions"]).most_common(), sep="\n")
    print(len(transcripts), "transcripts:", result["action_summary"], result["usage"])
