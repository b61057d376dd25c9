"""The only place that imports Hermes."""
