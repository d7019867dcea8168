"""Errors, atomic files and progress."""
