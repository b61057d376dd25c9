"""What is broken or stale in skills and memory. No model."""
