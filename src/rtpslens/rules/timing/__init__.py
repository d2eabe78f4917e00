"""Rules on rates, deadlines, liveliness and ownership."""

RULES: tuple[str, ...] = ()
