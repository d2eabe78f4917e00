"""Writes a capture again with only what an allow-list lets through. `anonymize` is built on this."""
