"""Rules on what the path between two hosts lets through."""

RULES = (
    "address-translated",
    "large-datagrams-lost",
    "localhost-only",
    "multicast-blocked",
    "no-common-transport",
    "nobody-heard",
    "overlapping-subnets",
    "started-offline",
    "unreachable-locator",
    "wrong-interface",
)
