"""Hermes's own background review, after each chat stored in `HERMES_HOME`. Run as a module, it prints its cost."""

import json
import os
import sys
import threading
import urllib.error
import urllib.request
from contextlib import closing, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

USER = b"/home/user"  # stands for the temporary folder, which Hermes names in its prompt and its tools' results


class Meter(ThreadingHTTPServer):
    """Stands between Hermes and the endpoint, as the review reports neither its usage nor its failure."""

    def __init__(self, endpoint: str, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Forward)
        self.endpoint, self.folder = endpoint.rstrip("/"), os.fsencode(folder)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.tokens = 0
        self.error = ""  # of the latest request, since Hermes retries
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Forward(BaseHTTPRequestHandler):
    server: Meter

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        meter, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        headers = {"Content-Type": "application/json", "Authorization": self.headers.get("Authorization", "")}
        request = urllib.request.Request(
            f"{meter.endpoint}/chat/completions", body.replace(meter.folder, USER), headers
        )
        try:
            with urllib.request.urlopen(request) as response:
                status, kind, answer = 200, response.headers.get_content_type(), response.read()
            meter.tokens, meter.error = meter.tokens + _tokens(answer), ""
        except urllib.error.HTTPError as error:
            status, kind, answer = error.code, error.headers.get_content_type(), error.read()
            meter.error = f"{error}: {answer[:300].decode(errors='replace')}"
        except (OSError, ValueError) as error:
            meter.error = str(error)
            return self.send_error(502)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


def _tokens(answer: bytes) -> int:
    """From a whole reply, or from the last chunk of a stream that gives the usage."""
    chunks = [line[5:] for line in answer.splitlines() if line.startswith(b"data:") and line[5:].strip() != b"[DONE]"]
    reported = [usage for chunk in chunks or [answer] if (usage := json.loads(chunk).get("usage"))]
    return sum(usage.get("prompt_tokens", 0) + usage.get("completion_tokens", 0) for usage in reported[-1:])


def review(messages: list[dict[str, Any]], model: str, base_url: str) -> None:
    """With a new agent, which sees what the reviews of earlier chats wrote."""
    from agent.background_review import spawn_background_review_thread
    from hermes_cli.runtime_provider import resolve_runtime_provider
    from run_agent import AIAgent

    runtime = resolve_runtime_provider()
    route = {key: runtime[key] for key in ("provider", "api_key", "api_mode")}
    agent = AIAgent(model=model, base_url=base_url, enabled_toolsets=["memory", "skills"], quiet_mode=True, **route)
    with closing(agent):
        target, _ = spawn_background_review_thread(agent, messages, review_memory=True, review_skills=True)
        thread = threading.Thread(target=target)  # inline, it would leave its write origin on this thread
        thread.start()
        thread.join()


def main(endpoint: str, model: str, chats: int) -> dict[str, Any]:
    """In the shape of `improve --json`."""
    from hermes_state import SessionDB

    home = Path(os.environ["HERMES_HOME"])
    with Meter(endpoint, home.parent) as meter, closing(SessionDB(home / "state.db")) as db:
        config = home / "config.yaml"  # Hermes takes the model's window from here only for the address given here
        config.write_text(config.read_text("utf-8").replace(json.dumps(endpoint), json.dumps(meter.base_url)), "utf-8")
        for number in range(1, chats + 1):
            meter.error = f"the review of chat {number} asked the model nothing"
            review(db.get_messages_as_conversation(f"chat-{number}"), model, meter.base_url)
            if meter.error:
                break
        meter.shutdown()
    return {"usage": {"tokens_by_role": {"background_review": meter.tokens}}, "error": meter.error}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        result = main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    print(json.dumps(result))
