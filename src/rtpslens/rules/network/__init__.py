"""Rules on what the path between two hosts lets through."""

RULES: tuple[str, ...] = ()
