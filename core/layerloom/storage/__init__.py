"""Projects, drafts, copied nodes and the library of blocks, as they are saved and opened."""
