"""Signals with a label or a value each."""
