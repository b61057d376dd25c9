"""A scripted OpenAI-style model on loopback."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class ModelServer(ThreadingHTTPServer):
    """`respond(body)` gives the reply's text, or a dict with any of these keys:

    content, finish_reason, model
    tool_calls   [{"name": ..., "arguments": {...}}]
    status       an HTTP error, with `content` as its message
    headers      of that error
    hang         True to answer nothing until the server closes
    usage        None to leave it out
    """

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[dict[str, Any]] = []
        self.keys: list[str] = []  # of every POST, whatever its path
        self.paths: list[str] = []
        self.respond: Callable[[dict[str, Any]], str | dict[str, Any]] = lambda body: "ok"
        self.errors: list[Exception] = []  # raised by `respond`, where no test would see them
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._error(404, "not found")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.keys.append(self.headers.get("Authorization", "").removeprefix("Bearer "))
        self.server.paths.append(self.path)
        if not self.path.endswith("/chat/completions"):
            return self._error(404, "not found")
        self.server.requests.append(body)
        try:
            reply = self.server.respond(body)
        except Exception as error:
            self.server.errors.append(error)
            return self._error(400, f"the test's script raised {error!r}")
        reply = {"content": reply} if isinstance(reply, str) else reply
        if reply.get("hang"):
            self.server.closing.wait()
        elif reply.get("status", 200) != 200:
            self._error(reply["status"], reply.get("content", "scripted failure"), reply.get("headers"))
        else:
            self._answer(body, reply)

    def _answer(self, body: dict[str, Any], reply: dict[str, Any]) -> None:
        message = {"role": "assistant", "content": reply.get("content", "")}
        if calls := reply.get("tool_calls"):
            message["tool_calls"] = [self._call(index, call) for index, call in enumerate(calls)]
        finish = reply.get("finish_reason", "tool_calls" if calls else "stop")
        head = {"id": "reply", "created": 0, "model": reply.get("model", body.get("model"))}
        usage = reply.get("usage", {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120})
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            whole = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            return self._send(200, "application/json", json.dumps(whole))
        head["object"] = "chat.completion.chunk"
        chunks = [
            {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        ]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        self._send(200, "text/event-stream", events + "data: [DONE]\n\n")

    def _call(self, index: int, call: dict[str, Any]) -> dict[str, Any]:
        function = {"name": call["name"], "arguments": json.dumps(call.get("arguments", {}))}
        call_id = call.get("id", f"call_{len(self.server.requests)}_{index}")
        return {"index": index, "id": call_id, "type": "function", "function": function}

    def _error(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self._send(status, "application/json", json.dumps({"error": {"message": message}}), headers)

    def _send(self, status: int, content_type: str, text: str, headers: dict[str, str] | None = None) -> None:
        data = text.encode()
        with suppress(ConnectionError):  # the client gave up, or was killed
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(data)))
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
