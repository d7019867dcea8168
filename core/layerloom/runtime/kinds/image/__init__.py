"""Images, with any masks or columns."""
