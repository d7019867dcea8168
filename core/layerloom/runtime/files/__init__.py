"""What the kinds of data share whose samples are files: their table, and their cache."""
