"""What the layers learn about a packet, and the `Sink` that they hand it to."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from .containers.octets import Octets, mix

#: A frame reference is the file's number above these bits, and the frame's number within them.
FRAME_BITS = cython.declare(cython.const[i64], 40)

#: What a frame holds. A `Packet.content` is an index into this.
CONTENTS = (
    "other",
    "RTPS",
    "UDP",
    "TCP",
    "IP fragments",
    "ICMP",
    "ARP",
    "IGMP",
    "IPsec",
    "encrypted Wi-Fi",
    "unknown link type",
    "copies",
)
OTHER = cython.declare(cython.const[i64], 0)
RTPS = cython.declare(cython.const[i64], 1)
UDP = cython.declare(cython.const[i64], 2)
TCP = cython.declare(cython.const[i64], 3)
FRAGMENT = cython.declare(cython.const[i64], 4)
ICMP = cython.declare(cython.const[i64], 5)
ARP = cython.declare(cython.const[i64], 6)
IGMP = cython.declare(cython.const[i64], 7)
IPSEC = cython.declare(cython.const[i64], 8)
ENCRYPTED_WIFI = cython.declare(cython.const[i64], 9)
UNKNOWN_LINK = cython.declare(cython.const[i64], 10)
COPY = cython.declare(cython.const[i64], 11)

#: The headers that `Sink.header` is told of. Its `layer` is an index into this.
LAYERS = ("eth", "vlan", "ip", "ipv6", "udp", "tcp", "icmp", "icmpv6", "igmp", "arp")
ETH_LAYER = cython.declare(cython.const[i64], 0)
VLAN_LAYER = cython.declare(cython.const[i64], 1)
IP_LAYER = cython.declare(cython.const[i64], 2)
IPV6_LAYER = cython.declare(cython.const[i64], 3)
UDP_LAYER = cython.declare(cython.const[i64], 4)
TCP_LAYER = cython.declare(cython.const[i64], 5)
ICMP_LAYER = cython.declare(cython.const[i64], 6)
ICMPV6_LAYER = cython.declare(cython.const[i64], 7)
IGMP_LAYER = cython.declare(cython.const[i64], 8)
ARP_LAYER = cython.declare(cython.const[i64], 9)

#: A frame with this TTL and the UDP source port 0 repeats an earlier sample. `capture.replay` builds such frames.
REPLAY_TTL = 1

#: Bytes 8 to 11 of ::ffff:a.b.c.d, as a little-endian word has them.
IPV4_MAPPED = cython.declare(cython.const[u64], 0xFFFF0000)


@cython.final
@cython.cclass
class Packet:
    """What the layers have read of the current frame. An address is two little-endian words, with IPv4 mapped."""

    frame: i64
    time: i64  # never goes back
    stamp: i64
    lane: i64
    point: u64  # the file and interface that saw it
    lone_point: cython.bint  # there is no other
    content: i64
    source_a: u64
    source_b: u64
    target_a: u64
    target_b: u64
    source_hash: u64
    target_hash: u64
    addresses: u64  # a hash of both
    is_multicast: cython.bint
    source_port: i64
    target_port: i64
    ip_id: i64  # 0 if there is none
    ttl: i64  # or IPv6's hop limit; 0 if there is none
    vlan: i64  # the innermost id; 0 if there is none
    source_mac: u64  # of the innermost link, as a little-endian number; 0 if the link has none
    interface: i64  # its number among those of its file
    size: i64  # of the UDP payload on the wire, after IP reassembly; or of a message in a TCP stream
    framing: i64  # the bytes that a TCP framing puts before that message
    tcp_sequence: i64  # of the first of those
    outgoing: cython.bint  # a Linux cooked header says that the capturing host sent it
    over_tcp: cython.bint
    fragments: i64  # how many IP fragments it came in; 0 if it came whole
    incomplete: cython.bint  # only the first of its IP fragments came
    quoted: cython.bint  # inside an ICMP error
    follows: i64  # the frame with the previous piece of its datagram or TCP message; 0 if there is none
    unfinished: cython.bint  # a later frame may follow it
    end_of_fields: i64  # `Relay` copies all that lies between `frame` and this

    def __init__(self) -> None:
        self.frame = self.time = self.stamp = self.lane = self.point = self.content = 0
        self.set_addresses(0, 0, 0, 0)
        self.source_port = self.target_port = self.ip_id = self.fragments = self.follows = 0
        self.ttl = self.vlan = self.source_mac = self.interface = self.size = self.framing = self.tcp_sequence = 0
        self.outgoing = self.over_tcp = self.incomplete = self.lone_point = self.quoted = self.unfinished = False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def is_replayed(self) -> cython.bint:
        return not self.source_port and self.is_multicast and self.ttl == REPLAY_TTL

    @cython.cfunc
    def clone(self) -> "Packet":
        other: Packet = Packet()
        other.frame, other.time, other.stamp = self.frame, self.time, self.stamp
        other.lane, other.point, other.ip_id, other.over_tcp = self.lane, self.point, self.ip_id, self.over_tcp
        other.set_addresses(self.source_a, self.source_b, self.target_a, self.target_b)
        other.source_port, other.target_port = self.source_port, self.target_port
        other.ttl, other.vlan, other.source_mac, other.interface = self.ttl, self.vlan, self.source_mac, self.interface
        return other

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def set_addresses(self, source_a: u64, source_b: u64, target_a: u64, target_b: u64) -> i64:
        self.source_a, self.source_b, self.target_a, self.target_b = source_a, source_b, target_a, target_b
        self.source_hash, self.target_hash = mix(mix(1, source_a), source_b), mix(mix(1, target_a), target_b)
        self.addresses = mix(mix(1, self.source_hash), self.target_hash)
        self.is_multicast = target_a & 0xFF == 0xFF if target_a else (target_b >> 32) & 0xF0 == 0xE0
        return 0


def split_frame(reference: i64) -> tuple[int, int]:
    """Split a frame reference into the file's number, from 0, and the frame's, from 1."""
    return reference >> FRAME_BITS, reference - (reference >> FRAME_BITS << FRAME_BITS)


@cython.cfunc
def packed_words(a: int, b: int, size: int) -> bytes:
    """An address (16 bytes) or a GUID prefix (12) as it stood on the wire."""
    return (a | b << 64).to_bytes(size, "little")


@cython.final
@cython.cclass
class Submessage:
    """One submessage, with the receiver's state at that point (RTPS 2.5, section 8.3.4). Filled in again for each."""

    data: Octets
    source_a: u64
    source_b: u64
    vendor: i64
    #: Grows with each message, INFO_SRC and INFO_DST. While it stays, so do the source and the target.
    context: i64
    relayed: cython.bint  # INFO_SRC named someone other than the sender
    target_a: u64
    target_b: u64
    stamp: i64  # of INFO_TS, or -1
    wire_kind: i64
    kind: i64  # as `wire_kind`, but Connext's forms for batches count as the DATA, HEARTBEAT or ACKNACK that they are
    flags: i64
    little: cython.bint
    start: i64
    end: i64  # of what was captured
    size: i64  # on the wire, with the header
    whole: cython.bint
    reader: i64
    writer: i64
    sn: i64  # HEARTBEAT's first, GAP's start, ACKNACK's base; -1 if it is no valid number
    last_sn: i64  # HEARTBEAT's last; the base of GAP's list, or of NACK_FRAG's set
    count: i64
    bits: i64
    bitmap: i64  # where it starts
    first_fragment: i64
    fragments: i64
    fragment_size: i64
    sample_size: i64
    inline_qos: i64  # where it starts; equal to `payload` if there is none
    payload: i64
    batched: i64  # the samples in a DATA_BATCH, whose `sn` numbers the batch; 0 for any other data

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def has_bit(self, index: i64) -> cython.bint:
        return bool(self.data.u32(self.bitmap + 4 * (index >> 5), self.little) >> (31 - (index & 31)) & 1)


@cython.cclass
class Sink:
    """Receives what the scanner finds.

    Its methods return a number only because that is faster than returning None. A sink that sets `dissects` sees
    frames as Wireshark does. It also gets copies, packets that ICMP quotes, INFO_TS and INFO_DST, and calls to
    `header`, `opened` and `broken`.
    """

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def dissects(self) -> cython.bint:
        return False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def header(self, layer: i64, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def wants_reassembled(self, packet: Packet, data: Octets, start: i64, offset: i64) -> cython.bint:
        """An IP fragment's payload starts here. Without reassembly, a first fragment is read as far as it goes."""
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def opened(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        """Bytes start with the RTPS magic. They may yet turn out to be no valid message."""
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def broken(self, packet: Packet, submessage: Submessage) -> i64:
        """A submessage that lacks some of its fields. Only its kind, flags and place are set."""
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        """An RTPS message starts. Returns whether its submessages are wanted."""
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def sender_done(self, packet: Packet, submessage: Submessage, size: i64, hidden: i64) -> i64:
        """The message ends, or INFO_SRC is about to name another source.

        `hidden` is -1 unless a snap length cut the message. Then it counts the bytes of the submessages not read.
        """
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def control(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        """An ARP or an ICMP message; `packet.content` says which."""
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def incomplete_datagram(self, packet: Packet, size: i64, has_first: cython.bint) -> i64:
        """Only `packet.fragments` of a UDP datagram's IP fragments came. `size` is the size of its payload."""
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def malformed(self, packet: Packet, reason: str) -> i64:
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def frame_done(self, packet: Packet) -> i64:
        return 0
