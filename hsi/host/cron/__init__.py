"""Hermes's cron: the user's jobs, and ours."""
