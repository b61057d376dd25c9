"""Sessions and knowledge in, ranked evidence out. Pure."""
