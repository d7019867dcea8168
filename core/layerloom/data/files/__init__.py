"""Which files in a folder are what: guessed here, and stored as rules that the runtime replays."""
