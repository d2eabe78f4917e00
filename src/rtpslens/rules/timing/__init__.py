"""Rules on rates, deadlines, liveliness and ownership."""

RULES = (
    "deadline-missed",
    "lifespan-expired",
    "liveliness-lost",
    "owner-changed",
    "rate-changed",
    "topic-stopped",
)
