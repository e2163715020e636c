"""Images and the label files that name them."""
