"""Rules on what the path between two hosts lets through."""

RULES = (
    "address-translated",
    "dead-locator-blocks",
    "host-firewall",
    "interface-lost",
    "large-datagrams-lost",
    "link-saturated",
    "localhost-only",
    "multicast-blocked",
    "multicast-only-reader",
    "no-common-transport",
    "nobody-heard",
    "overlapping-subnets",
    "reverse-path-filter",
    "started-offline",
    "unreachable-locator",
    "virtual-network",
    "wrong-interface",
    "wrong-route",
)
