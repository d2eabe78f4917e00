"""Rules on participants that do not find each other, or lose each other."""

RULES = (
    "discovery-server-silent",
    "discovery-stalled",
    "discovery-storm",
    "guid-conflict",
    "handshake-failed",
    "initial-peer-range",
    "lease-expired",
    "not-super-client",
    "one-way-discovery",
    "participant-silent",
    "peer-forgotten",
    "port-mismatch",
    "process-restarted",
    "ros-distro-mix",
    "security-mismatch",
    "server-id-mismatch",
)
