"""Aspect-based sentiment analysis in any language."""
