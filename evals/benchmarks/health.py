"""What a health scan costs, against reading the same skills and parsing their frontmatter.

Needs Hermes. Times are the thread's CPU time, so that a busy machine does not skew the ratios.
"""

import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

FROM_HUB = 50
BROKEN_EVERY = 20

Row = tuple[str, float, float]

HEAD = """---
name: {name}
description: Runs the {name} routine from start to end, and says what to check when it fails.
version: 1.0.0
license: MIT
metadata:
  hermes:
    tags: [release, checks, reports]
---
# {name}

See [the guide](references/guide.md) and `references/errors.md`, then run `python scripts/check.py --all`.
"""
SECTION = """
## Step {number}

Compare what the service reports with what the last release promised, and write down every difference before you
change anything. If a number looks wrong, read the log from its start: the first error explains those that follow.
Ask the user before you restart a worker, since jobs that are running are lost. The limits are listed in
[the manual](https://example.com/docs/limits), and the project's settings are in `~/work/shop/config/app.yaml`.

```bash
shopctl status --region <region> --json | jq '.workers[] | select(.state != "ready")'
python ${{HERMES_SKILL_DIR}}/scripts/check.py --step {number} --out /tmp/report-{number}.json
```

- Keep the output short, and quote only the lines that matter to the user's question.
- Do not retry more than twice; a third failure means that the cause lies somewhere else.
"""


def measure() -> list[Row]:
    """What was measured, its figure, and the most that it may be."""
    from agent.skill_utils import parse_frontmatter

    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, HERMES_HOME=folder):
        home = Path(folder)
        _add_skills(home, range(1_000))
        files = list(home.glob("skills/*/*/SKILL.md"))
        reading = _seconds(lambda: [parse_frontmatter(file.read_text("utf-8"))[0] for file in files], 3)
        small = _seconds(lambda: _scan(home, 1_000), 3)
        _add_skills(home, range(1_000, 10_000))
        large = _seconds(lambda: _scan(home, 10_000), 1)
    return [
        ("scan of 1,000 skills (x reading and parsing them)", small / reading, 10),
        ("scan of 10,000 skills (x a scan of 1,000)", large / small, 15),
    ]


def _scan(home: Path, count: int) -> None:
    from hsi.commands.health import scan
    from hsi.domain.settings import Settings

    if sum(found.kind == "broken_reference" for found in scan(home, Settings()).findings) != count // BROKEN_EVERY:
        raise RuntimeError("the scan did not find the missing files, so its time means nothing")


def _add_skills(home: Path, numbers: range) -> None:
    """Each has 14 KB of text and three support files, about the mean of published skills."""
    steps = "".join(SECTION.format(number=number) for number in range(17))
    for number in numbers:
        name = f"routine{number}"
        files = {"SKILL.md": HEAD.format(name=name) + steps, "references/guide.md": SECTION, "scripts/check.py": "pass"}
        if number % BROKEN_EVERY:
            files["references/errors.md"] = SECTION
        for file, text in files.items():
            path = home / "skills" / f"group{number % 25}" / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
    hub = {f"routine{number}": {"install_path": f"group{number % 25}/routine{number}"} for number in range(FROM_HUB)}
    (home / "skills" / ".hub").mkdir(exist_ok=True)
    (home / "skills" / ".hub" / "lock.json").write_text(json.dumps({"installed": hub}))


def _seconds(call: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return min(times)
