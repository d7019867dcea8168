"""Searches, repeats and folds: what varies, what came of it, and how it is shown. No torch."""
