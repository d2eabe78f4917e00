"""What the bytes of two GUIDs say about each other, and how sure that is."""

from typing import Literal, NamedTuple

from msgspec import Struct as Record

from ..wire import prefixes, vendors
from .guids import Guid


class Answer(NamedTuple):
    same: bool | None
    certainty: Literal["strong", "hint", "none"]
    reason: str


class Relation(Record):
    same_host: Answer
    same_process: Answer
    same_participant: Answer
    other_generation: Answer
    """One participant id of one process, used again."""


_SILENT = Answer(None, "none", "these bytes do not say")


def relate(a: Guid, b: Guid) -> Relation:
    one, other = bytes.fromhex(a.guid_prefix), bytes.fromhex(b.guid_prefix)
    if not any(one) or not any(other):
        return Relation(_SILENT, _SILENT, _SILENT, _SILENT)
    generated = a.layout == b.layout == "fast-dds"
    host, process = _places(a, b, one, other)
    generation = _SILENT
    if generated and one[:10] == other[:10] and one != other:
        reason = f"id {a.participant_id} of one process, with counters {a.reuse_counter} and {b.reuse_counter}"
        generation = Answer(True, "strong", reason)
    elif generated:
        generation = Answer(False, "strong", "the counters are equal" if one == other else "bytes 0-9 differ")
    if one == other:
        participant = Answer(True, "strong", "the prefixes are equal")
        if a.layout == "configured":
            participant = Answer(True, "hint", "the prefixes are equal, but any process can be given this one")
        elif generated and a.reuse_counter == 0:
            participant = Answer(True, "hint", "the prefixes are equal, but with counter 0 a reused id looks the same")
        host, process = (participant if answer.same is None else answer for answer in (host, process))
    elif generation.same and 0 in (a.reuse_counter, b.reuse_counter):
        participant = Answer(False, "hint", "unless the one with counter 0 was logged before it was enabled")
    else:
        participant = Answer(False, "strong", "the prefixes differ")
    return Relation(host, process, participant, generation)


def _places(a: Guid, b: Guid, one: bytes, other: bytes) -> tuple[Answer, Answer]:
    """Return whether two participants share a host, and whether they share a process."""
    if not a.vendor_id or a.vendor_id != b.vendor_id:
        return _SILENT, _SILENT
    vendor = bytes.fromhex(a.vendor_id)
    if vendor == vendors.FAST_DDS:
        return _fast_dds_places(one, other, a.layout == b.layout == "fast-dds")
    if a.layout != b.layout or a.layout not in prefixes.layouts():
        return _SILENT, _SILENT
    x, y = prefixes.decode_prefix(one, vendor), prefixes.decode_prefix(other, vendor)
    if vendor == vendors.CYCLONE:
        reason = "equal instance bytes suggest one process, but 1 pair in 65536 has them by chance"
        return _SILENT, Answer(None, "hint", reason) if x.process_key == y.process_key else _SILENT
    if vendor == vendors.OPENSPLICE:
        return Answer(True, "strong", "the system ids are equal") if x.host_key == y.host_key else _SILENT, _SILENT
    if not any(x.host_key or b"") or not any(y.host_key or b""):
        return _SILENT, _SILENT
    if x.host_key != y.host_key:
        host = Answer(False, "hint", "the addresses differ, but one host can have several")
        return host, Answer(False, "hint", "the addresses differ")
    host = Answer(True, "hint", "the addresses are equal, but containers and separate networks repeat addresses")
    if x.process_key == y.process_key:
        return host, Answer(True, "hint", "address and pid are equal, but containers and reboots repeat both")
    return host, Answer(False, "strong", "the pids differ")


def _fast_dds_places(one: bytes, other: bytes, generated: bool) -> tuple[Answer, Answer]:
    """Apply Fast DDS's own tests, which it also applies to prefixes that it did not generate."""
    host, process = one[:4] == other[:4], one[:8] == other[:8]
    if not generated:
        reason = "so Fast DDS concludes, but a prefix that it did not generate shows nothing real"
        return Answer(host, "none", reason), Answer(process, "none", reason)
    if process:
        answer = Answer(True, "strong", "host id, pid bits and random value are all equal")
        return answer, answer
    if not host:
        place = Answer(False, "hint", "the host ids differ, but a host's changes with its addresses")
    elif one[2:4] == prefixes.OFFLINE_HOST_ID:
        place = Answer(True, "none", "so Fast DDS concludes, but every offline machine has host id 7f01")
    else:
        place = Answer(True, "hint", "the host ids are equal, as they also are on machines with equal addresses")
    return place, Answer(False, "strong", "bytes 0-7 differ, and a process keeps them for life")
