"""Rules on samples that do not reach a matching reader."""

RULES = (
    "first-samples-missed",
    "fragment-loss",
    "guid-reused",
    "history-not-sent",
    "host-id-collision",
    "ip-fragmentation",
    "lost-in-transit",
    "network-outage",
    "reader-history-full",
    "reader-stalled",
    "reassembly-full",
    "receive-buffer-full",
    "retransmission-storm",
    "sample-loss",
    "sent-on-request",
    "shm-port-unread",
    "shm-segment-small",
    "shm-unreachable",
    "slow-repair",
    "written-before-match",
)
