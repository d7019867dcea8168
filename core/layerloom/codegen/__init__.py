"""From an analysed graph to the PyTorch source that is shown, trained and exported."""
