"""What a user asks for, shared by the window and the command line."""
