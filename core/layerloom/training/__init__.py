"""The one training loop, and what it needs: devices, batches, steps, scores and probes."""
