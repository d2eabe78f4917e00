"""Rules on writers and readers that do not match."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "domain-mismatch",
    "partition-mismatch",
    "announcement-rejected",
    "type-mismatch",
    "key-mismatch",
    "qos-incompatible",
    "type-hash-mismatch",
)
