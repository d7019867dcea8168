"""One graph of labelled nodes, or many labelled graphs."""
