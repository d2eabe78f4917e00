"""Rules on participants that do not find each other, or lose each other."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "guid-conflict",
    "process-restarted",
    "lease-expired",
    "discovery-server-silent",
    "initial-peer-range",
    "unreachable-locator",
    "one-way-discovery",
    "ros-distro-mix",
    "discovery-storm",
    "discovery-stalled",
)
