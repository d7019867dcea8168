"""Plots as plain data, which the window draws and which are also written as SVG, HTML and CSV."""
