"""Choosing and making records."""
