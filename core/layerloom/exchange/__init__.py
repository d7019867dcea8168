"""Exports. Each is loaded back and compared with the network before it takes its place."""
