"""Check again against fresh files, write through Hermes, read back."""
