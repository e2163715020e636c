"""A character n-gram language model."""


class NGram:
    """Not built yet."""
