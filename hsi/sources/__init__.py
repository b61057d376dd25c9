"""Where evidence comes from: chats, what is stored, and what became of our changes. Pure, and no policy."""
