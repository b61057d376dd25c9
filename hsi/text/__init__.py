"""Markdown, frontmatter, shell commands and literals. Nothing here knows a human language."""
