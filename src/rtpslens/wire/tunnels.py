"""The UDP tunnels that may carry RTPS. The scanner, Scapy's unwrapping and the capture filter read this table."""

from msgspec import Struct as Record


class Tunnel(Record, frozen=True):
    name: str
    scapy_layer: str | None = None
    """The module and class that unwrap it, unless the scanner does."""


#: By destination port.
TUNNELS = {
    4789: Tunnel("VXLAN"),
    8472: Tunnel("VXLAN"),  # Linux's default
    6081: Tunnel("Geneve"),
    2152: Tunnel("GTP-U", "scapy.contrib.gtp:GTP_U_Header"),
    1701: Tunnel("L2TP", "scapy.layers.l2tp:L2TP"),
    4754: Tunnel("GRE in UDP", "scapy.layers.l2:GRE"),
    37008: Tunnel("TZSP", "scapy.contrib.tzsp:TZSP"),
}
