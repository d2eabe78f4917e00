"""Finds the IP packet in the link types and tunnels that the scanner does not know."""

import importlib
from functools import cache
from typing import Any

from ..wire.tunnels import TUNNELS
from . import exported_pdus


@cache
def scapy_layer(kind: int) -> Any:
    """Scapy's class for a link type, or for a tunnel's UDP port, which the scanner passes negated."""
    import logging
    import pkgutil

    logging.getLogger("scapy").setLevel(logging.ERROR)
    for name in ("inet", "inet6", "ppp", "dot11", "ppi", "pflog"):
        importlib.import_module(f"scapy.layers.{name}")
    if -kind in TUNNELS and (layer := TUNNELS[-kind].scapy_layer):
        return pkgutil.resolve_name(layer)
    return importlib.import_module("scapy.config").conf.l2types.num2layer.get(kind)


class Unwrapper:
    """Unwraps frames with Scapy.

    Scapy is slow, so it is given a kind of frame only after one such frame has contained the RTPS magic.
    """

    def __init__(self) -> None:
        self._promising: set[int] = set()
        self.exported = exported_pdus.ExportedPdus()

    def __call__(self, kind: int, data: bytes) -> bytes | None:
        if kind == exported_pdus.LINK_TYPE:
            return self.exported.ip_packet(data)
        if kind not in self._promising:
            if b"RTPS" not in data:
                return None
            self._promising.add(kind)
        if (layer := scapy_layer(kind)) is None:
            return None
        try:
            layers = layer(data).iterpayloads()
        except Exception:  # Scapy's layers raise whatever a bad packet leads them to
            return None
        return next((inner.original for inner in layers if inner.name in ("IP", "IPv6")), None)
