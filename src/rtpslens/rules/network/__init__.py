"""Rules on what the path between two hosts lets through."""

RULES = (
    "address-translated",
    "dead-locator-blocks",
    "interface-lost",
    "large-datagrams-lost",
    "link-saturated",
    "localhost-only",
    "multicast-blocked",
    "multicast-only-reader",
    "no-common-transport",
    "nobody-heard",
    "overlapping-subnets",
    "started-offline",
    "unreachable-locator",
    "wrong-interface",
    "wrong-route",
)
