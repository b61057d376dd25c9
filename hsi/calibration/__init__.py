"""Tuning the overlays: cases, metric, harness, GEPA and the gate."""
