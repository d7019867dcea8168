"""The document: an immutable graph with its data source, schema and recipe."""
