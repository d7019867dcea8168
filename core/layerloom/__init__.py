"""Layerloom's core: everything the window can compute, without Qt."""

__version__ = "0.1.0"
