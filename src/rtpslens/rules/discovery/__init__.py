"""Rules on participants that do not find each other, or lose each other."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "guid-conflict",
    "process-restarted",
    "lease-expired",
    "participant-silent",
    "security-mismatch",
    "handshake-failed",
    "discovery-server-silent",
    "initial-peer-range",
    "one-way-discovery",
    "ros-distro-mix",
    "discovery-storm",
    "discovery-stalled",
)
