"""Dialogs that run a command in a process of its own."""
