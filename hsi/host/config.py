"""Hermes's config.yaml."""

from typing import Any

from hsi.domain.errors import UsageError
from hsi.host.probe import optional, required
from hsi.host.runtime import hermes_home


def read_config() -> dict[str, Any]:
    """The whole configuration, with Hermes's defaults. Hermes would run on those alone if the file were broken."""
    load = required("hermes_cli.config.load_config")
    path = hermes_home() / "config.yaml"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if problem := _syntax_problem(text):
        raise UsageError(f"Hermes cannot parse {path}: {problem}")
    return load()


def section(config: dict[str, Any], name: str) -> dict[str, Any]:
    found = config.get(name)
    return found if isinstance(found, dict) else {}


def _syntax_problem(text: str) -> str:
    parse = optional("agent.skill_utils.yaml_load") or optional("utils.fast_safe_load")
    if parse is None:  # all that is left to go by: a file with content that reads as empty
        written = any(line.strip() not in ("", "---", "{}") and line.lstrip()[0] != "#" for line in text.splitlines())
        return "it is not valid YAML" if written and not required("hermes_cli.config.read_raw_config")() else ""
    try:
        parsed = parse(text)
    except Exception as error:
        # Not the error's own text, which quotes the line, and so perhaps a key.
        mark = getattr(error, "problem_mark", None)
        return f"{getattr(error, 'problem', '')} at line {mark.line + 1}" if mark else "it is not valid YAML"
    return "" if isinstance(parsed, dict | None) else "it must hold `key: value` lines"
