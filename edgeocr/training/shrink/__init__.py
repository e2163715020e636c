"""A smaller or sturdier model, taught by the one it replaces."""
