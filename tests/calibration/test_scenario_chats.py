import json
import subprocess
import sys
from pathlib import Path

import pytest

from hsi.calibration.scenarios import Scenario
from hsi.domain.knowledge import Knowledge
from hsi.host.history.sessions import read_sessions
from hsi.host.sample import build_home
from hsi.sources.gather import gather

UNTIL = 1_800_000_000.0


def call(name, result, **args):
    return {"role": "tool", "name": name, "args": args, "result": result}


CHAT = [
    {"role": "user", "content": "[System note: The previous turn was interrupted.]\n\nもう一度。" * 2},
    {"role": "user", "content": "[IMPORTANT: Background process 1 ended.]"},
    {"role": "assistant", "content": "Trying."},
    call("terminal", {"output": "line\n" * 900 + "password=" + "q7Zr" * 4, "exit_code": 1}, command="make"),
    call("process", {"status": "running", "output_preview": "linking"}, action="poll"),
    call("clarify", {"question": "Which?", "user_response": "The second."}),
    call("mcp_desk_get", "Error: no such ticket", id=7) | {"call_id": "own"},
    call("terminal", "[Tool execution cancelled]"),
]
SCENARIO = {
    "id": "whole",
    "sessions": [CHAT, [], CHAT[:3], CHAT],
    "dates": ["2026-02-11", "2026-02-11", "2026-02-13", "2026-02-13"],
    "folders": ["/src/app", None, str(Path.home()), None],
    "repeats": [{"lesson": "Pull first.", "first": 0, "again": [2], "has": ["pull"], "cue": "user"}],
    "source": {"licence": "MIT"},
    "lesson": None,
    "expect": {"unchanged": True},
}


@pytest.mark.hermes
@pytest.mark.parametrize("unset", [{}, {"dates": [], "folders": []}])
def test_a_scenarios_chats_are_those_that_improve_reads(home, unset):
    build_home(home, SCENARIO | unset, until=UNTIL)
    chats = Scenario.model_validate(SCENARIO | unset).chats_until(UNTIL)
    assert chats == list(read_sessions(home, 0))
    shown = repr(gather(chats, Knowledge()).chats)
    assert (len(chats), "password=" in shown, "q7Zr" in shown) == (3, True, False)


def test_they_are_read_without_hermes():
    code = (
        "import sys; from hsi.calibration.scenarios import Scenario\n"
        "assert Scenario.model_validate_json(sys.stdin.read()).chats\n"
        "assert not [name for name in sys.modules if name.startswith(('hermes_', 'agent'))]"
    )
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", code], input=json.dumps(SCENARIO), text=True, check=True, cwd=root)
