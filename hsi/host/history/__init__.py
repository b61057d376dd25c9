"""Past chats, from state.db and the hook journal."""
