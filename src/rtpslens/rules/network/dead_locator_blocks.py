"""A reader's spare address looks like a neighbour to the writer's host, and the copies for it block `publish`.

**On the wire.** A reader announces several addresses. One is in a subnet of the writer's host, and ARP for it goes
unanswered. The writer's flow stands still again and again, and either goes on just as its host gives up on that
address, or goes on with a sample that was written long before.

**Why it matters.** Fast DDS sends each sample to all of a reader's addresses. The copies that wait for ARP fill the
socket's buffer, so `publish` blocks for 3 s at a time, for every reader.

**Not reported.** A spare address that holds no writer up, which is `unreachable-locator`. ARP shows only in a capture
on the writer's host that includes its spare interface.

**Severity.** Warning.

**Fix.** Keep both sides to the interface that they share, or give the spare networks different subnets.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Endpoint, System
from ...model.breaks.base import participant_of
from ...model.contrasts.dead_neighbours import blocking_neighbours
from ..advice import setting
from ..base import Cause, Problem, cite, labels_of


def check(system: System) -> Iterator[Problem]:
    blocked = [
        (at, writer, dead)
        for at in system.breaks
        if at.kind == "queued" and isinstance(writer := at.senders[0], Endpoint)
        if (dead := blocking_neighbours(system, writer))
    ]
    for group in grouped(blocked, lambda each: system.place_of(each[1].participant)):
        at, writer, _ = group[0]
        writers, dead = [each for _, each, _ in group], [each for *_, own in group for each in own]
        peers = list(dict.fromkeys(each.participant for each in dead))
        message = (
            f"{writer.owner} is blocked {counted(at.detail.count, 'time')}, for up to {duration(at.detail.longest)},"
            f" as it publishes {listed(each.topic_name or each.label for each in writers)}. It also sends each sample"
            f" to {listed(each.address for each in dead)}, which {labels_of(peers)} announces, and nobody answers ARP"
            " for that. The waiting copies fill its socket."
        )
        fix = f"Keep the writer and its readers to the interface that they share{setting('interface', peers)}."
        fix += " Or give their spare networks different subnets."
        frames = [
            *at.evidence,
            *cite(
                (each.asked.frame for each in dead[:2]), "ARP asks for the address in vain", "arp.dst.proto_ipv4 pdst"
            ),
        ]
        breaks = [each for each, _, _ in group]
        breaks += [
            each for each in system.breaks if each.kind == "refused" and participant_of(each.parties[-1]) in peers
        ]
        yield Problem("warning", [*writers, *peers], frames, message, fix, (), at.start, at.end, writers, breaks=breaks)


RULE = Cause("dead-locator-blocks", __doc__, check, ("paused",))
