"""Chats and skills from outside a Hermes home. Needs no Hermes, and reads rows and folders as the host does."""
