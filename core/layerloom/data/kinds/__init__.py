"""For each kind of data, how to recognise, guess, fit, preview and suggest."""
