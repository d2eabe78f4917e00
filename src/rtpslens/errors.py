"""The errors that bad input raises."""


class InputError(Exception):
    """Something the user gave us cannot be used. The message is one line, and names the cause."""
