"""What the window knows, apart from how it is drawn: the project, its data and its run."""
