"""The editor's tasks. Each says what to show, which small answer to ask for, and how code makes a change of it."""
