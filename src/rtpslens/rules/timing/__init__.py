"""Rules on rates, deadlines, liveliness and ownership."""

RULES = ("deadline-missed", "liveliness-lost", "owner-changed", "topic-stopped", "rate-changed")
