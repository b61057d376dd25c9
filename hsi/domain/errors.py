"""Failures whose message is one line meant for the user."""


class HsiError(Exception):
    """The command could not do its work."""

    exit_status = 1


class UsageError(HsiError):
    """A wrong argument, setting or input file."""

    exit_status = 2


class ModelError(HsiError):
    """The model could not be reached, or refused the request."""
