"""One `dspy.Module` a role, and the program that composes them."""
