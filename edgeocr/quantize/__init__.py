"""Lower precision, layer by layer."""
