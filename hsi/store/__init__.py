"""Our runtime files under `$HERMES_HOME/self-improvement/`."""
