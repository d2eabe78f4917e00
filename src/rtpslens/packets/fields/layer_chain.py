"""The fields that follow from the order of a frame's layers: `frame.protocols`, and the `data` that ends them."""

from itertools import groupby

import numpy as np

from ..batch import Array, Batch, Coded, Column, column_of, remembered
from .field_types import BYTES, NUMBER, PROTOCOL
from .frame_fields import FRAME_PROTOCOLS
from .layers import of_frame
from .network_layers import COOKED_LINKS, RAW_LINKS
from .registry import define, nameless
from .streams import fragment_headers
from .transport_layers import tcp_payload
from .tree_order import begin_lines

begin_lines(__name__)

_TABLES = ("eth", "vlan", "ip", "ipv6", "udp", "tcp", "icmp", "icmpv6", "igmp", "arp", "messages")
#: What Wireshark's list of protocols has for each of those, and then for three more.
_NAMES = ("eth:ethertype", "vlan:ethertype", "ip", "ipv6", "udp", "tcp", "icmp", "icmpv6", "igmp:igmp", "arp", "rtps")
_NAMES += ("ipv6.fraghdr", "ipv6.hopopts", "data")  # type: ignore[assignment]
_LINK_NAMES = {
    0: "null",
    108: "null",
    **dict.fromkeys(COOKED_LINKS, "sll:ethertype"),
    **dict.fromkeys(RAW_LINKS, "raw"),
}
#: The longest chain that fits a key, with four bits for a layer and the rest for the link.
_MOST_LAYERS = 12


@remembered
def _innermost(batch: Batch) -> Array:
    """Return where the last header or message of each of `all_frames` starts."""
    last = np.full(len(batch.all_frames), -1)
    for rows in map(batch.rows, _TABLES):
        last[rows.frame] = np.maximum(last[rows.frame], rows.start)
    return last


@remembered
def undissected(batch: Batch) -> Column:
    """Return the payloads of IP fragments, UDP and TCP in which nothing else was found."""
    last, fragments, udp, tcp = _innermost(batch), fragment_headers(batch), batch.rows("udp"), tcp_payload(batch)
    fragments, udp = (rows.where(last[rows.frame] == rows.start) for rows in (fragments, udp))
    tcp = tcp.where(last[tcp.frame] < tcp.at)
    frame = np.concatenate((fragments.frame, udp.frame, tcp.frame))
    at = np.concatenate((fragments.payload, udp.start + 8, tcp.at))
    size = np.concatenate((fragments.end, udp.end, tcp.at + tcp.size)) - at
    return column_of(frame, at, size).where(at.argsort()[size[at.argsort()] > 0])


def _text(key: int) -> str:
    link, layers = key >> 4 * _MOST_LAYERS, [key >> 4 * place & 15 for place in range(_MOST_LAYERS)]
    names = [_LINK_NAMES.get(link), *(_NAMES[layer - 1] for layer in layers if layer)]
    return ":".join(name for name, _ in groupby(filter(None, names)))


@remembered
def protocol_chains(batch: Batch) -> Coded:
    """Return `frame.protocols` for each of the batch's frames."""
    ipv6, data = batch.rows("ipv6"), undissected(batch)
    places = [(rows.frame, rows.start) for rows in map(batch.rows, _TABLES)]
    for next_header in (44, 0):
        rows = ipv6.where(batch.octets[ipv6.start + 6] == next_header)
        places.append((rows.frame, rows.start + 1))
    places.append((data.frame, data.at))
    layer = np.repeat(np.arange(1, len(places) + 1), [len(at) for _, at in places])
    frame, at = (np.concatenate(column) for column in zip(*places, strict=True))
    order = at.argsort(kind="stable")
    frame, layer = frame[order], layer[order]
    place = np.arange(len(frame)) - np.searchsorted(frame, frame)
    keys = np.bincount(frame, np.where(place < _MOST_LAYERS, layer << 4 * place, 0), len(batch.all_frames))
    rows = batch.frames
    return Coded.of(keys.astype(np.int64)[rows.frame] | rows.link % 0x8000 << 4 * _MOST_LAYERS, _text)


FRAME_PROTOCOLS.place(None, of_frame(lambda batch, _: protocol_chains(batch).array()))
nameless("data", PROTOCOL).place(0, undissected)
define("data", BYTES, "Data", about="A payload that is not dissected, such as an IP fragment's").place(
    None, undissected
)
define("data.data", BYTES, "Data").place(1, undissected)
define("data.len", NUMBER, "Length").place(
    1, lambda batch: column_of(undissected(batch).frame, undissected(batch).at, 0, undissected(batch).size)
)
