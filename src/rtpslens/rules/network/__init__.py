"""Rules on what the path between two hosts lets through."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "no-common-transport",
    "localhost-only",
    "wrong-interface",
    "unreachable-locator",
    "large-datagrams-lost",
    "multicast-blocked",
    "nobody-heard",
    "address-translated",
)
