"""The report on a terminal, as Markdown and as a page."""
