"""The gallery in which images are labelled."""
