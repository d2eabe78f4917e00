"""Rules on samples that do not reach a matching reader."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "guid-reused",
    "host-id-collision",
    "lost-in-transit",
    "network-outage",
    "fragment-loss",
    "ip-fragmentation",
    "reader-stalled",
    "sample-loss",
    "retransmission-storm",
)
