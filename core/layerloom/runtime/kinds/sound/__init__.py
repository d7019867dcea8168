"""Sound files as windows of raw samples."""
