"""The lines that set INT8 scales."""
