"""Timing bundles on real lines, each in a process of its own."""
