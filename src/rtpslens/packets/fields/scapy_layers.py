"""The layers that the registry has no fields for, through Scapy: ICMPv6, Wi-Fi, tunnels and other links."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from ... import scan
from ...capture.unwrap import scapy_layer
from ..batch import Batch
from . import field_types
from .items import Decoded, Item, group
from .network_layers import COOKED_LINKS, RAW_LINKS
from .registry import FIELDS, nameless
from .tree_order import begin_lines

begin_lines(__name__)

_OURS = ("eth", "vlan", "ip", "ipv6", "udp", "tcp", "arp", "icmp", "igmp", "messages")
_PLAIN = [scan.CONTENTS.index(name) for name in ("RTPS", "TCP", "UDP", "IP fragments", "copies", "ARP", "IGMP")]
_HIDDEN = ("Raw", "Padding")
_MAX_LAYERS = 32


@cache
def _link(number: int) -> Any:
    first = scapy_layer(number)
    igmp = "layers.igmp" if find_spec("scapy.layers.igmp") else "contrib.igmpv3"  # it moved in Scapy 2.8
    for name in ("layers.vxlan", igmp, "contrib.geneve", "contrib.erspan", "contrib.mpls"):
        import_module(f"scapy.{name}")
    return first


def _fields(layer: Any, at: int, size: int) -> Iterator[Item]:
    """Scapy does not say where a field lies, so its fields are read again, one after another."""
    data = layer.original[:size]
    rest: Any = data
    for field in layer.fields_desc:
        if field.name not in layer.fields:
            continue
        start = len(data) - len(rest[0] if isinstance(rest, tuple) else rest)
        rest, _ = field.getfield(layer, rest)
        end = len(data) - (len(rest[0]) - (rest[1] > 0) if isinstance(rest, tuple) else len(rest))
        if (value := layer.fields[field.name]) not in (None, b"", []):
            text = "; ".join(part.command() for part in value) if field.holds_packets and field.islist else None
            yield Item(nameless(field.name), text or str(field.i2repr(layer, value)), at + start, end - start, 1)


def _items(link: int, data: bytes, ours: set[int]) -> list[Item]:
    items: list[Item] = []
    try:
        layer, at = _link(link)(data), 0
        for _ in range(_MAX_LAYERS):
            if not layer or type(layer).__name__ in _HIDDEN:
                break
            size = len(layer.raw_packet_cache or layer.self_build())
            if at not in ours:
                items.append(Item(nameless(str(layer.name), field_types.PROTOCOL), b"", at, size, 0))
                items += _fields(layer, at, size)
            layer, at = layer.payload, at + size
    except Exception:  # Scapy's layers raise whatever a bad packet leads them to
        pass
    return [item for item in items if item.at + item.size <= len(data)]


@group
def _others(batch: Batch) -> Iterator[tuple[int, int, Decoded]]:
    count, frames = len(batch.all_frames), batch.frames
    networks = sum(np.bincount(batch.rows(table).frame, minlength=count) for table in ("ip", "ipv6"))
    is_icmp = batch.mask(batch.rows("icmp").frame)[frames.frame]
    is_plain = (np.isin(frames.content, _PLAIN) & (networks[frames.frame] <= 1)) | is_icmp  # type: ignore[index]
    is_plain &= np.isin(frames.link, (1, *COOKED_LINKS, *RAW_LINKS))
    if is_plain.all():
        return
    starts = np.sort(np.concatenate([batch.rows(table).start for table in _OURS] + [FIELDS["sll"].column(batch).at]))
    for frame, start, end, link in frames.where(~is_plain).each("frame", "start", "end", "link"):
        ours = starts[np.searchsorted(starts, start) : np.searchsorted(starts, end)] - start
        items = _items(link, batch.data[start:end], set(ours.tolist()))
        layers = [index for index, item in enumerate(items) if item.depth == 0]
        for first, last in pairwise([*layers, len(items)]):  # our own layers may lie between them
            yield frame, start, Decoded(items[first:last])
