"""Rules on rates, deadlines, liveliness and ownership."""

RULES = (
    "deadline-missed",
    "heartbeat-paced",
    "lifespan-expired",
    "liveliness-lost",
    "owner-changed",
    "rate-changed",
    "slow-transfer",
    "topic-stopped",
    "uneven-delay",
)
