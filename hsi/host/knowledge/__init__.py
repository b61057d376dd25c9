"""Reading and writing skills and memory."""
