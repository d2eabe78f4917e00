"""One module a command. Its `command` is found by the module's name, and loaded only when it is asked for."""
