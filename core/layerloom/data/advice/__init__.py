"""Notes and questions about what could spoil a result."""
