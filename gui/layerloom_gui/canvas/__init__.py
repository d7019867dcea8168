"""The node editor. The scene mirrors the project; gestures turn into edits of it."""
