"""Hooks, redaction and the journal. Runs inside every chat, so it uses the standard library alone."""
