"""One module a method, and the parts that they share."""
