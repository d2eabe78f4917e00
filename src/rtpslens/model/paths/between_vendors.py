"""Samples arrive from one vendor's writer, and another vendor's reader drops or holds them."""

from ..basics.participants import Evidence
from ..breaks.base import announcements
from ..delivery.deliveries import Delivery
from ..matching.hazards import dropped_disposal, needs_multicast, waits_for_group_order
from .path import Path


def judge(path: Path, delivery: Delivery) -> None:
    writer, reader, first = path.writer, path.reader, delivery.first_data
    if not (path.is_match and first):
        return
    if needs_multicast(reader) and not delivery.is_answered and not any(to.multicast for to in delivery.destinations):
        text = f"The reader listens only to a multicast group, and {writer.participant.stack} sends it unicast."
        evidence = [
            *announcements([reader], "PID_MULTICAST_LOCATOR"),
            Evidence(first.frame, "a sample", "ip.dst ipv6.dst"),
        ]
        path.add_break("misaddressed", "failed", text, max(writer.seen, reader.seen).time, None, evidence)
    if disposal := dropped_disposal(writer, reader):
        text = f"The writer's disposes and unregisters have only a digest of the key, so {reader.participant.stack}"
        evidence = [Evidence(disposal.frame, "a dispose or an unregister with no key")]
        path.add_break("keyless", "degraded", f"{text} drops them.", disposal.time, None, evidence)
    if waits_for_group_order(writer, reader):
        text = f"{reader.participant.stack} waits for each sample's place in its group, which"
        text += f" {writer.participant.stack} never sends."
        evidence = [*announcements([writer, reader]), Evidence(first.frame, "a sample with no place in its group")]
        path.add_break("held", "failed", text, first.time, None, evidence)
