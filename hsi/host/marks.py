"""Fingerprints that tell whether files changed, without reading them."""

import os
from pathlib import Path


def file_mark(path: Path | str) -> str:
    try:
        stat = os.stat(path)
    except OSError:
        return f"{path} absent"
    return f"{path} {stat.st_size} {stat.st_mtime_ns} {stat.st_mode}"
