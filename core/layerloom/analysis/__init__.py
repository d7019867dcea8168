"""Shapes, counts, problems and their fixes, worked out without torch or data."""
