"""Labelling images: the labels themselves, frozen features, and what those suggest."""
