"""One thin module a command, and the stream layer that they share."""
