"""The links of one graph, or the triples of a knowledge graph, and which are missing."""
