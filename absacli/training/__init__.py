"""The training loop, its checkpoints, and export to int8."""
