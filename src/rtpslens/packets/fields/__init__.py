"""The named fields of a frame, by layer, and their registry."""
