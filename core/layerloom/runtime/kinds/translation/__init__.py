"""One column of text, from which another is to be written."""
