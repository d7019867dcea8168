"""From files to named fields: what columns mean, the splits, and the fitted encoders."""
