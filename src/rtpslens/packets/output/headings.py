"""The first line of each layer in tshark's tree, which sums the layer up."""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat

from ...wire.primitives import ip_text
from ..batch import Batch, Coded, cells, lines, text_lines
from ..fields.field_types import ipv6_text
from ..fields.streams import Flow, flows

_DESCRIPTIONS: dict[str, Callable[[Flow], str]] = {
    "eth": lambda flow: f", Src: {flow.source.hex(':')}, Dst: {flow.target.hex(':')}",
    "ip": lambda flow: f", Src: {ip_text(flow.source)}, Dst: {ip_text(flow.target)}",
    "ipv6": lambda flow: f", Src: {ipv6_text(flow.source)}, Dst: {ipv6_text(flow.target)}",
    **dict.fromkeys(("udp", "tcp"), lambda flow: f", Src Port: {flow.source_port}, Dst Port: {flow.target_port}"),
}


@lru_cache(maxsize=4096)
def _description(layer: str, flow: Flow) -> str:
    return _DESCRIPTIONS[layer](flow)


def headings(batch: Batch, layer: str) -> Coded | None:
    """Return what follows the label of each occurrence of a protocol, if anything does."""
    if layer in _DESCRIPTIONS:
        found = flows(batch, layer)
        return Coded(found.codes, list(map(_description, repeat(layer), found.distinct)))
    if layer != "frame":
        return None
    rows = batch.frames
    frames, captured = rows.frame, rows.end - rows.start
    columns = [
        cells(frames[:0], frames[:0], " "),
        cells(frames, rows.number, ": "),
        cells(frames, rows.length, " bytes on wire ("),
        cells(frames, 8 * rows.length, " bits), "),
        cells(frames, captured, " bytes captured ("),
        cells(frames, 8 * captured, " bits)\n"),
    ]
    return Coded.each(text_lines(lines(batch, columns)))
