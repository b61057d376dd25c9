"""Each command as a plain function that returns a typed result."""
