"""Finding, loading and running a model, without torch."""
