"""An answer to the page."""

import json
from typing import NamedTuple

from hsi.domain.errors import UsageError


class Reply(NamedTuple):
    status: int  # of HTTP
    body: str  # JSON, on one line


def failure(error: Exception) -> Reply:
    return Reply(400 if isinstance(error, UsageError) else 500, json.dumps({"status": "failed", "error": str(error)}))
