"""Takes everything that could be a secret out of a frame's line, tree and bytes.

`wire.sensitivity` says which bytes of a submessage may be shown. The others are overwritten before the frame is
dissected, so nothing that is decoded from them can reach the page. Below RTPS, only the headers named here are shown.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct as Record

from ..packets import Batch, Node, detail, summaries
from ..wire.sensitivity import submessage_spans

#: The layers below RTPS whose headers may be shown, by their field names or, for Scapy's, by their labels.
_LAYERS = {
    *("eth", "vlan", "sll", "arp", "ip", "ipv6", "icmp", "icmpv6", "igmp", "udp", "tcp", "_ws.expert", "_ws.malformed"),
    *("Ethernet", "802.1Q", "802_1AD", "cooked linux", "cooked linux v2", "Loopback", "802.11", "802.11-FCS", "LLC"),
    *("SNAP", "ARP", "ICMP", "GRE", "VXLAN", "GENEVE", "MPLS", "IGMP", "IGMPv3 Membership Report"),
    *("IPv6 Extension Header - Fragmentation header", "ICMPv6 Destination Unreachable", "ICMPv6 Packet Too Big"),
    *("ICMPv6 Neighbor Discovery - Neighbor Solicitation", "ICMPv6 Neighbor Discovery - Neighbor Advertisement"),
}
#: Of what the capture file says about a frame. Its comments and the names of its interfaces are not here.
_FRAME_FIELDS = ("frame.number", "frame.time", "frame.len", "frame.cap_len", "frame.protocols", "frame.copy")
#: The fields of those layers that hold what they carry. A checksum would give away a short secret, such as a PIN.
_CARRIED = ("payload", "segment", "fragment", "checksum", "chksum", "padding", "trailer", "fcs", "ext", "extpad")
#: The longest field of any of those headers: an IPv6 address.
_LONGEST_HEADER_FIELD = 16
_RTPS_HEADER = 20
_LEFT_OUT = "left out of this page"


class Line(NamedTuple):
    """A line of the detail tree, with the bytes that it stands for."""

    text: str
    field: str
    """Its name in a display filter, if it has one."""
    source: int
    start: int
    size: int
    children: list["Line"]


class Packet(Record):
    summary: str
    nodes: list[Line]
    sources: list[str]
    """In hex, with `--` for a byte that is left out."""


def redacted(batch: Batch, row: int) -> Packet:
    """Dissect the frame in this row of the batch, with only what is no secret."""
    return _Redaction(batch, row).packet()


class _Redaction:
    def __init__(self, batch: Batch, row: int) -> None:
        frame, content = batch.only(batch.mask([row])), bytearray(batch.data)
        self._row, self._spans = row, frame.sources(row)
        # Both are sets of offsets into the batch's bytes.
        self._shown: set[int] = set()
        self._in_messages: set[int] = set()
        for start, end in frame.rows("messages").each("start", "end"):
            self._in_messages.update(range(start, end))
            self._shown.update(range(start, min(start + _RTPS_HEADER, end)))
        for start, end, source in frame.rows("submessages").each("start", "end", "source"):
            vendor = batch.data[source - 2 : source]  # in the header and in INFO_SRC alike, just before the prefix
            for span in submessage_spans(batch.data[start:end], vendor):
                self._shown.update(range(start + span.start, start + span.end))
        for offset in self._in_messages - self._shown:
            content[offset] = 0
        _, *tables = batch.saved()
        self._blanked = Batch.restored((bytes(content), *tables), batch.context)
        self._blanked.assembled = []

    def packet(self) -> Packet:
        blanked = self._blanked
        lines = [self._layer(root) for root in detail(blanked, self._row).nodes if root.label != "Findings"]
        [summary] = summaries(blanked.only(blanked.mask([self._row])))
        sources = [
            "".join(f"{blanked.data[at]:02x}" if at in self._shown else "--" for at in range(start, end))
            for start, end in self._spans
        ]
        return Packet(summary.strip(), lines, sources)

    def _offsets(self, node: Node) -> range:
        origin, _ = self._spans[node.source]
        return range(origin + node.start, origin + node.start + node.size)

    def _layer(self, root: Node) -> Line:
        if root.name == "rtps":
            return _line(root, self._rtps(root.children))
        if root.name == "frame":
            return _line(root, [_line(node) for node in root.children if node.name.startswith(_FRAME_FIELDS)])
        if root.name in _LAYERS or root.label in _LAYERS:
            return _line(root, map(self._header, root.children))
        return _withheld(root)

    def _header(self, node: Node) -> Line:
        """A Scapy field has no name, and one with no size either holds bytes from elsewhere."""
        name = node.name or node.label
        is_carried = name.endswith(_CARRIED) or "data" in name or not (node.size or node.name)
        is_carried |= name.startswith("frame.") and not name.startswith(_FRAME_FIELDS)
        if is_carried or node.size > _LONGEST_HEADER_FIELD or not self._in_messages.isdisjoint(self._offsets(node)):
            return _withheld(node)
        self._shown.update(self._offsets(node))
        return _line(node, map(self._header, node.children))

    def _is_secret(self, node: Node) -> bool:
        offsets = self._offsets(node)
        return bool(offsets) and self._shown.isdisjoint(offsets)

    def _rtps(self, nodes: list[Node]) -> list[Line]:
        """Merge each run of fields that lie wholly in secret bytes into one line, since only zeros were decoded
        there.
        """
        lines = []
        for is_secret, run in groupby(nodes, self._is_secret):
            if is_secret:
                first, *others = run
                end = max(node.start + node.size for node in (first, *others))
                lines.append(
                    Line(f"{end - first.start} bytes {_LEFT_OUT}", "", first.source, first.start, end - first.start, [])
                )
                continue
            for node in run:
                if node.children or self._shown.issuperset(self._offsets(node)):
                    lines.append(_line(node, self._rtps(node.children)))
                else:
                    lines.append(_withheld(node))
        return lines


def _line(node: Node, children: Iterable[Line] = ()) -> Line:
    text = f"{node.label}: {node.text}" if node.text else node.label
    return Line(text, node.name, node.source, node.start, node.size, list(children))


def _withheld(node: Node) -> Line:
    return Line(f"{node.label}: {_LEFT_OUT}", "", node.source, node.start, node.size, [])
