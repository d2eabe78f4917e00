"""Runs the user's command for the length of a capture, in a network of its own if no interface was named."""
