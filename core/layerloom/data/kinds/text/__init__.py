"""Texts in a column, and plain text to continue."""
