"""Rules on writers and readers that do not match."""

RULES = (
    "announcement-rejected",
    "domain-mismatch",
    "key-mismatch",
    "partition-mismatch",
    "payload-mismatch",
    "qos-incompatible",
    "type-hash-mismatch",
    "type-mismatch",
)
