"""What makes a change safe. Pure code that fails closed: no model can overrule it."""
