"""The run folder: a frozen project, the best weights and an append-only history."""
