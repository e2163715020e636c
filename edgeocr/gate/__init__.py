"""Scoring a bundle against its source model."""
