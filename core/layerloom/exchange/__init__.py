"""Models out and in. Each export and import is compared with its original before it is saved."""
