"""Answers that need no capture: what a GUID says, which ports a configuration uses, and firewall rules for them.

Nothing here loads the scanner, so that the commands built on it start at once.
"""
