"""Images with a box around each object."""
