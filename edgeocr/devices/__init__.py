"""Probing and measuring the machine a bundle runs on."""
