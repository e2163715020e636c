"""Reading images with a bundle."""
