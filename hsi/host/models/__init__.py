"""Hermes's models and credentials."""
