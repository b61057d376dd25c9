"""The values that everything shares. No I/O."""
