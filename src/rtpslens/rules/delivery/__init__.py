"""Rules on samples that do not reach a matching reader."""

RULES = (
    "fragment-loss",
    "guid-reused",
    "host-id-collision",
    "ip-fragmentation",
    "lost-in-transit",
    "network-outage",
    "reader-history-full",
    "reader-stalled",
    "retransmission-storm",
    "sample-loss",
    "written-before-match",
)
