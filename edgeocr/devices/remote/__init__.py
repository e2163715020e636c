"""Gating and timing a bundle on another machine, over ssh."""
