"""The Layerloom window."""
