"""Where the data that ships with the code is."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def data_path(name: str) -> Path:
    """A top-level folder, or a path under one: inside the package in a wheel, beside it in a checkout."""
    in_wheel = (_PACKAGE / Path(name).parts[0]).is_dir()
    return (_PACKAGE if in_wheel else _PACKAGE.parent) / name
