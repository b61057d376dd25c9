"""Whole runs against a loopback provider that misbehaves as real ones do."""

import json
import threading
import time

import pytest
from scripted import Scripted

import hsi
from hsi.domain.chat import ChatReply, ChatRequest
from hsi.host.sample import build_home
from hsi.lm.litellm_chat import litellm_chat
from hsi.lm.patience import Patient

WISH = "Always use the 24-hour clock."
HELLO = ChatRequest([{"role": "user", "content": "hello"}], {"type": "json_object"}, 0.0)
ROUTES = ("planner", "planner_memory", "editor", "evaluator")


@pytest.fixture(params=["auto", "main"])
def learn(request, home, server, configure):
    """Runs `improve` on one wish, with `respond(body, right_answer)` as the provider."""
    build_home(home, {"sessions": [[{"role": "user", "content": WISH}]]}, server.base_url, "fake")
    configure({"review": "risky", "model": {route: {"provider": request.param} for route in ROUTES}})
    model = Scripted({"24-hour": "user"})

    def learn(respond):
        server.respond = lambda body: respond(body, model(body))
        result = hsi.improve()
        return result.error or [change.after for change in result.changed_memories]

    return learn


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: [{"type": "thinking", "text": "{}"}, *({"type": "text", "text": t} for t in (text[:9], text[9:]))],
        lambda text: f'It could be {{"lessons": []}}, or {{not}}.</think>\n```json\n{text}\n```',
    ],
)
def test_parts_and_reasoning_are_read(learn, wrap):
    assert learn(lambda body, answer: {"content": wrap(answer)}) == [WISH]


def test_an_answer_may_quote_a_closing_tag_and_unfinished_reasoning_is_none():
    import dspy

    from hsi.modules.adapter import CompactAdapter

    signature = dspy.Signature("chat -> text")
    assert CompactAdapter().parse(signature, '<think>hm</think>{"text": "a </think> b"}') == {"text": "a </think> b"}
    with pytest.raises(dspy.AdapterParseError):
        CompactAdapter().parse(signature, '<think>perhaps {"text": "a"}')


def test_a_run_of_empty_replies_fails(learn):
    assert "the reply was empty" in learn(lambda body, answer: "")


def test_a_busy_provider_is_asked_again(learn):
    faults = iter([503, 429, 429])
    assert learn(lambda body, answer: {"status": status} if (status := next(faults, 0)) else answer) == [WISH]


@pytest.mark.parametrize(
    ("option", "status", "message", "most"),
    [
        ("temperature", 400, "Unsupported parameter: 'temperature'", 1),
        ("temperature", 400, "bad request", 2),
        ("response_format", 404, "No endpoints found", 1),
    ],
)
def test_only_what_was_refused_is_dropped_and_once(learn, server, option, status, message, most):
    assert learn(lambda body, answer: {"status": status, "content": message} if option in body else answer) == [WISH]
    (other,) = {"temperature", "response_format"} - {option}
    assert sum(option in body for body in server.requests) == most
    assert all(other in body for body in server.requests if option not in body)


@pytest.mark.parametrize("header", ["7", "date"])
def test_retry_after_is_honoured_within_the_budget(server, monkeypatch, header):
    waits, chat = [], Patient(litellm_chat("fake", server.base_url))
    given = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 300)) if header == "date" else header
    busy = {"status": 429, "headers": {"Retry-After": given}}
    replies = iter([busy, "hi", busy])
    server.respond = lambda body: next(replies)
    monkeypatch.setattr(time, "sleep", waits.append)
    assert chat(HELLO).text == "hi"
    assert max(waits) >= 7
    with pytest.raises(Exception, match="scripted failure"):
        Patient(litellm_chat("fake", server.base_url))(ChatRequest(HELLO.messages, timeout=5))


def test_fewer_calls_overlap_after_a_429():
    together, lock, flying, widths = threading.Barrier(6), threading.Lock(), [], []

    def provider(request):
        with lock:
            flying.append(1)
            widths.append(len(flying))
            first = len(widths) <= 6
        together.wait(30) if first else time.sleep(0.02)
        flying.pop()
        if first:
            raise type("Busy", (Exception,), {"status_code": 429})()
        return ChatReply("hi")

    chat = Patient(provider)
    threads = [threading.Thread(target=chat, args=(HELLO,)) for _ in range(6)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert len(widths) == 12
    assert max(widths[6:]) <= 3


def test_overlapping_calls_give_the_result_of_calls_in_series(home, server, configure):
    chats = [[{"role": "user", "content": f"Always call me number {n}. " + "Some talk. " * 1300}] for n in range(7)]
    build_home(home, {"sessions": chats}, server.base_url, "fake")
    model = Scripted(lessons=lambda q: [
        {"text": text[:24], "scope": "user", "sure": "stated", "quotes": [{"turn": number, "words": text[:24]}]}
        for turns in q.turns() for number, _, text in turns
    ])  # fmt: skip

    def decisions(parallel, respond):
        server.respond = respond
        configure({"review": "risky", "parallel_calls": parallel})
        return json.dumps([decision.model_dump() for decision in hsi.improve(dry_run=True).decisions])

    def all_at_once(body):
        if "chat 1:" in body["messages"][-1]["content"] and "number 0" not in body["messages"][-1]["content"]:
            together.wait(30)
        return model(body)

    together = threading.Barrier(6)
    assert decisions(6, all_at_once) == decisions(1, model)
    assert "number 6" in decisions(1, model)


def test_the_openai_key_goes_only_to_its_own_endpoint(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    litellm_chat("fake", server.base_url)(HELLO)
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    litellm_chat("fake", server.base_url)(HELLO)
    monkeypatch.setenv("HSI_API_KEY", "its-own")
    litellm_chat("fake", server.base_url)(HELLO)
    assert server.keys == ["none", "for-openai", "its-own"]


def test_parts_are_read_outside_hermes_too(server):
    server.respond = lambda body: {"content": [{"type": "text", "text": "h"}, {"type": "text", "text": "i"}]}
    assert litellm_chat("fake", server.base_url)(HELLO).text == "hi"


@pytest.mark.hermes
def test_a_run_says_what_the_rest_will_cost(home):
    chats = [[{"role": "user", "content": f"{n}. " + "Some talk. " * 1300}] for n in range(5)]
    build_home(home, {"sessions": chats}, settings={"budget": {"calls": 2}})
    first, second, last = (hsi.improve(chat=Scripted()) for _ in range(3))
    assert [run.backlog for run in (first, second, last)] == [3, 1, 0]
    assert first.backlog_tokens > 2 * second.backlog_tokens > 2 * len(chats[0][0]["content"]) / 4
    assert last.backlog_tokens == 0
