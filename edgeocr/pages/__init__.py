"""From a page's mask to its regions, lines and fields."""
