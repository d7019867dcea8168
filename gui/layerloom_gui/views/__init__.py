"""The live plots. Each shows either the history or the readings of one probe."""
