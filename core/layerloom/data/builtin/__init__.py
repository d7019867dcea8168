"""Generated, bundled and downloaded data."""
