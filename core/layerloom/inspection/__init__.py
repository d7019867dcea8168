"""Observers that the training loop calls: live views, checkups and diagnoses."""
