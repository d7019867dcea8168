"""Sound files with classes, numbers or transcripts."""
