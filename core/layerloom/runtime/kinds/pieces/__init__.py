"""Texts as the pieces of words that a pretrained encoder knows."""
