"""What a reader loses from a writer of another vendor, although the two match."""

from ...wire import vendors
from ..basics.participants import Endpoint, Moment
from .types import version_of


def dropped_disposal(writer: Endpoint, reader: Endpoint) -> Moment | None:
    """Return the writer's first dispose or unregister that has only a digest, if the reader's vendor needs the key."""
    changes = writer.writer_state and writer.writer_state.keyless_changes
    if not (changes and writer.sends_digests and vendors.of(reader.participant.vendor_id).needs_serialized_keys):
        return None
    is_there = reader.seen.time < changes.last and changes.first < reader.participant.alive_until
    return Moment(changes.first, changes.first_frame) if is_there else None


def needs_multicast(reader: Endpoint) -> bool:
    """Return whether the reader announces only multicast locators, and takes no sample that comes by unicast."""
    has_only_groups = reader.data is not None and bool(reader.data.multicast) and not reader.data.unicast
    return has_only_groups and vendors.of(reader.participant.vendor_id).listens_only_at_own_locators


def waits_for_group_order(writer: Endpoint, reader: Endpoint) -> bool:
    """Return whether the reader holds each sample back for a place in its group, which the writer never gives."""
    is_ordered = reader.qos is not None and reader.qos.access_scope == "group" and reader.qos.ordered_access
    sender, receiver = (vendors.of(side.participant.vendor_id) for side in (writer, reader))
    return is_ordered and receiver.waits_for_group_order(version_of(reader)) and not sender.sends_group_order
