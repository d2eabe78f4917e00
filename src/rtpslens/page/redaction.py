"""Takes what applications sent out of a frame's tree and bytes.

A byte is shown only if a field that is kept covers it. So whatever the dissector cannot name stays out too: an IP
fragment, a TCP segment, a vendor's own submessage.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..packets import Batch, Detail, Node
from ..packets.fields.data import data_number, data_parts, is_built_in
from ..packets.fields.framing import COMMON_KINDS, DATA_KINDS, at_of
from ..wire import Kind

#: The longest field below RTPS that is a header's: an IPv6 address.
_LONGEST_HEADER_FIELD = 16
_SUBMESSAGE_HEADER = 4
_PLAIN_KINDS = {*COMMON_KINDS, Kind.INFO_REPLY, Kind.INFO_REPLY_IP4} - {*DATA_KINDS}
#: In an announcement: the bytes that an application may attach to it, and what could hold those undecoded.
_OPAQUE = {"userData", "groupData", "topicData", "serializedData", "Payload, cut short", "Incomplete parameter"}
#: A parameter that is not decoded. OpenDDS sends an ICE password in one.
_OPAQUE |= {"value"}
_LEFT_OUT = "left out of this page"


class Line(NamedTuple):
    text: str
    source: int
    start: int
    size: int
    children: list["Line"]


class _Submessage(NamedTuple):
    """Offsets into the batch's bytes. From `cut` on, it is the application's."""

    start: int
    cut: int
    end: int


def _submessages(frame: Batch) -> list[_Submessage]:
    """A sample's inline QoS goes with its payload, since a short key is its own hash."""
    data = data_parts(frame)
    is_announcement = is_built_in(data_number(frame, data, "writer_id", 4)) & (data.kind == Kind.DATA)
    announcements, found = set(data.start[is_announcement].tolist()), []
    for start, end, kind in frame.rows("submessages").each("start", "end", "kind"):
        head = at_of(kind, "extension") if kind in DATA_KINDS else _SUBMESSAGE_HEADER
        is_plain = kind in _PLAIN_KINDS or start in announcements
        found.append(_Submessage(start, end if is_plain else min(start + head, end), end))
    return found


class Redactor:
    """For one frame, which is all that `frame` holds."""

    def __init__(self, frame: Batch, row: int, tree: Detail) -> None:
        self._tree, self._origins = tree, [start for start, _ in frame.sources(row)]
        self._parts = {at: part for part in _submessages(frame) for at in range(part.start, part.end)}
        self._shown = [["--"] * len(source) for source in tree.sources]
        self._noted: set[_Submessage] = set()
        self.lines = [
            line for root in tree.nodes for line in (self._rtps if root.name == "rtps" else self._lower)(root)
        ]

    def sources(self) -> list[str]:
        """In hex, with `--` for a byte that is left out."""
        return ["".join(source) for source in self._shown]

    def _content(self, node: Node) -> bytes:
        return self._tree.sources[node.source][node.start : node.start + node.size]

    def _show(self, node: Node, texts: Iterable[str]) -> None:
        for at, text in enumerate(texts, node.start):
            self._shown[node.source][at] = text

    def _kept(self, node: Node, judge: Callable[[Node], Iterator[Line]]) -> Line:
        if not node.children:
            self._show(node, self._content(node).hex(" ").split())
        text = f"{node.label}: {node.text}" if node.text else node.label
        return Line(
            text, node.source, node.start, node.size, [line for child in node.children for line in judge(child)]
        )

    def _lower(self, node: Node) -> Iterator[Line]:
        """Scapy's fields have no name. One of no size holds bytes from elsewhere, such as the end of an ICMP quote."""
        is_header = node.size <= _LONGEST_HEADER_FIELD and bool(node.size or node.name)
        if self._origins[node.source] + node.start not in self._parts or node.children:
            yield self._kept(node, self._lower) if node.children or is_header else _withheld(node)

    def _rtps(self, node: Node) -> Iterator[Line]:
        origin = self._origins[node.source]
        at = origin + node.start
        if not (part := self._parts.get(at)):  # the message's header, or what follows its last submessage
            is_header = node.size <= _LONGEST_HEADER_FIELD
            yield self._kept(node, self._rtps) if node.children or is_header else _withheld(node)
        elif at >= part.cut or (not node.children and part.cut < min(at + node.size, part.end)):
            if part not in self._noted:
                self._noted.add(part)
                yield Line(f"Payload: {_LEFT_OUT}", node.source, part.cut - origin, part.end - part.cut, [])
        elif not node.children and node.label in _OPAQUE:
            self._show(node, ["--"] * len(self._content(node)))
            yield _withheld(node)
        else:
            if at == part.start and node.children:  # no field covers its id, or the zeros that pad its fields
                content = self._content(node)[: part.cut - at]
                self._show(node, ("--" if byte and offset else f"{byte:02x}" for offset, byte in enumerate(content)))
            yield self._kept(node, self._rtps)


def _withheld(node: Node) -> Line:
    return Line(f"{node.label}: {_LEFT_OUT}", node.source, node.start, node.size, [])
