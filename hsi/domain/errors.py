"""Failures whose message is one line meant for the user."""

from collections.abc import Collection


class HsiError(Exception):
    """The command could not do its work."""

    exit_status = 1


class UsageError(HsiError):
    """A wrong argument, setting or input file."""

    exit_status = 2


class ModelError(HsiError):
    """The model could not be reached, or refused the request."""


def nearest_word(given: object, valid: Collection[str]) -> str:
    """The end of a message about a word that is none of the valid ones."""
    from difflib import get_close_matches  # Hermes imports this module at every start

    folded = {word.casefold(): word for word in valid}
    close = get_close_matches(str(given).casefold(), folded, n=1)
    return f"did you mean {folded[close[0]]!r}?" if close else f"use one of {', '.join(valid)}"
