"""From a trained model to a gated bundle."""
