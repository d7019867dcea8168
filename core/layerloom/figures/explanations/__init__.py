"""The views that show how a network works, one step at a time."""
