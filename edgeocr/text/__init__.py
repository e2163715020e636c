"""What a line recogniser eats and says: preprocessing, decoding and metrics."""
