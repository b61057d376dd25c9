"""The base of every stored value, and the hash that names one."""

import hashlib

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable and strict about unknown keys. Built on first use, which keeps `status` quick to start."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
