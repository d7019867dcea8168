"""The one training loop, and what it needs: devices, batches, steps and checkpoints."""
