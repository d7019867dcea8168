"""The command line: thin commands over the workflows. Each imports what it needs when it runs."""
