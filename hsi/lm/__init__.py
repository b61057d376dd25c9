"""A DSPy LM from a callable or a litellm name, with budgets, usage, and record and replay."""
