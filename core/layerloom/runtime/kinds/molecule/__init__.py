"""A table with a column of molecules, each of which becomes a graph."""
