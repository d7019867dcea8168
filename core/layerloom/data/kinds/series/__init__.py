"""Series in time, to be forecast."""
