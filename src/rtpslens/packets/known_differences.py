"""Where Wireshark 4.0 and we are known to differ, and why. docs/packets.md has the evidence for each of its faults."""

from typing import Any, NamedTuple

from ..wire import Kind
from ..wire.extensions import SPDP2_WRITERS

#: One frame's values, by field. Wireshark's are text.
Values = dict[str, list[Any]]
_ABOVE_TRANSPORT = ("rtps.", "data.", "_ws.", "frame.protocols")
_BY_PORT = ("rtps.domain_id", "rtps.participant_idx", "rtps.traffic_nature")
_OF_LOCATORS = ("rtps.locator.port", "rtps.locator.ipv6")
_OF_THE_WRITER = ("rtps.param.topicName", "rtps.param.typeName", "rtps.dcps_publication_data_frame_number")
_TCP_V6 = 8
_TUNNELS = (":vxlan", ":gre", ":geneve", ":mpls", ":ppp", ":gtp", ":l2tp", ":tzsp", ":llc", "exported_pdu")


class Mismatch(NamedTuple):
    """A field that differs in a frame."""

    name: str
    ours: Values
    theirs: Values
    starts_alike: bool
    """Whether the values agree as far as both sides have them, and one side only has more."""
    lacks_times: bool
    """Whether this frame or an earlier block has no time stamp."""


def known_cause(mismatch: Mismatch) -> str | None:
    """Return what explains a difference, if anything does."""
    return _of_the_frame(mismatch) or _of_the_field(mismatch)


def _of_the_frame(mismatch: Mismatch) -> str | None:
    name, ours, theirs, starts_alike, lacks_times = mismatch
    chain = "".join(theirs.get("frame.protocols", ()))
    last = chain.rpartition(":")[2]
    if lacks_times and ".time" in name and not name.startswith("rtps."):
        return "Wireshark counts from 1970 after a block that has no time stamp"
    if name.startswith("frame.interface") and theirs.get("frame.section_number", ["1"]) != ["1"]:
        return "Wireshark numbers the interfaces of each section from 0"
    if "exported_pdu" in chain and not name.startswith("rtps."):
        return "An exported PDU has no IP and UDP headers in Wireshark"
    if name == "frame.protocols" and ("rtitcp" in chain or any(tunnel in chain for tunnel in _TUNNELS)):
        return "Wireshark lists a tunnel or a framing among the protocols"
    if not name.startswith(_ABOVE_TRANSPORT):
        return None
    if "rtps.magic" in ours and "rtps.magic" not in theirs:
        if "tcp.srcport" in ours:
            return "Wireshark sees no RTPS in this TCP framing"
        return f"Wireshark takes RTPS for {last}, by its port"
    if "rtps.magic" not in theirs:
        if "tcp.srcport" in ours:
            return "Wireshark also analyses TCP's own retransmissions and closing"
        return f"Only Wireshark dissects {last}" if last not in ("data", "udp", "arp", "igmp", "icmp") else None
    if "udp.length" in ours and len(ours.get("rtps.magic", ())) > len(theirs["rtps.magic"]):
        return "Wireshark reads only the first message of a segmented UDP datagram"
    if set(ours.get("rtps.sm.wrEntityId", ())) & set(SPDP2_WRITERS) and "rtps.data.member_id" in theirs:
        return "This Wireshark is too old to know Connext's SPDP2"
    if starts_alike and ":icmp" in chain and len(ours.get(name, ())) > len(theirs.get(name, ())):
        return "Wireshark leaves out the parameters of a DATA that an ICMP error quotes only in part"
    if starts_alike and "rtps.malformed" in ours:
        return "Each side stops at a different place in a malformed message"
    if starts_alike and "_ws.malformed.expert" in theirs:
        return "Wireshark calls a well-formed message malformed, and stops"
    return None


def _of_the_field(mismatch: Mismatch) -> str | None:
    name, ours, theirs = mismatch.name, mismatch.ours, mismatch.theirs
    if "compression_id" in name and len(theirs.get(name, ())) > len(ours.get(name, ())):
        return "Wireshark reads a compression mask past the end of PID_DATA_REPRESENTATION"
    if name in _OF_THE_WRITER and Kind.INFO_SRC in ours.get("rtps.sm.id", ()):
        return "Wireshark looks a writer up by the header's prefix, where INFO_SRC has named another"
    if name == "rtps.param.compressed_serialized_typeobject":
        return "Wireshark reads four bytes past the end of a compressed type object"
    if name == "rtps.data_batch.octets_to_sl_encap_id":
        return "Wireshark reads octetsToSLEncapsulationId in an encoding that depends on its value"
    if name == "rtps.virtual_heartbeat.num_writers" and 1 in ours.get(name, ()):
        return "Wireshark takes numWriters from the next field where the submessage leaves it out"
    if name == "rtps.issueData" and "rtps.param.uncompressed_serialized_length" in ours:
        return "Wireshark cuts an uncompressed sample to its compressed size"
    is_of_note = name.startswith("_ws.expert") or name == "rtps.parameter_value_too_small"
    if is_of_note and "rtps.parameter_value_too_small" in theirs and "rtps.data_frag.number" in ours:
        return "Wireshark warns that the first fragment of an announcement is not all of it"
    if name in _BY_PORT and ("tcp.srcport" in ours or any(map(_is_negative, _numbers(theirs, _BY_PORT)))):
        return "Wireshark takes a domain or an index from a port that has none"
    if name in _OF_LOCATORS and _TCP_V6 in ours.get("rtps.locator.kind", ()):
        return "Wireshark reads every locator of kind 8 as Connext's"
    if name in ("ip.fragment", "ip.fragment.count") and len(theirs.get("ip.fragment", ())) > len(
        ours.get("ip.fragment", ())
    ):
        return "Wireshark lists the copies of IP fragments too"
    return None


def _numbers(values: Values, names: tuple[str, ...]) -> list[int]:
    return [int(text, 0) for name in names for text in values.get(name, ())]


def _is_negative(number: int) -> bool:
    """No domain or index is this large: Wireshark has divided a negative number without its sign."""
    return number > 1 << 16
