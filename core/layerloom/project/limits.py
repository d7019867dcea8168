"""The most that a project may hold: far above real use, and low enough to stay responsive."""

MAX_PROJECT_BYTES = 32_000_000  # of its file, or of copied nodes
MAX_NODES, MAX_WIRES = 20_000, 60_000  # in one graph
MAX_BLOCK_DEPTH = 16
MAX_LAYERS = 100_000  # in one use of a block, with every repeat written out
MAX_LAYER_PARAMETERS = 1_000_000_000
MAX_SAMPLE_VALUES = 250_000_000
