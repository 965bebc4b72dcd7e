"""Records, tasks, label schema and decoders. No torch, no I/O."""
