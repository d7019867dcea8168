"""Kinds of target: what each is scored by, its baselines and its result plots."""
