"""Heavy data goes to a multicast group, though at most one other host reads it.

**On the wire.** A writer sends more than 1 Mbit/s to a group, and the readers of its topic are on one other host or
none.

**Why it matters.** Wi-Fi sends multicast at its lowest rate, and a simple switch floods it, so everyone slows down.
Cyclone DDS moves a topic to multicast once it has a second reader, even if both are on the writer's own host.

**Not reported.** Announcements, readers on several hosts, a capture that missed part of discovery.

**Severity.** Warning if the writer's samples queue for the link, and only its own host reads them. Otherwise info.

**Fix.** Keep multicast for discovery only (Cyclone: `AllowMulticast` = `spdp`).
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import counted, sentence
from ...model import Evidence, System
from ...model.contrasts.volumes import group_traffic, has_only_local_readers
from ...model.thresholds import HEAVY_MULTICAST
from ..advice import setting
from ..base import Cause, Problem


def check(system: System) -> Iterator[Problem]:
    for writers, readers in system.topics.values():
        heavy = [
            (each, sent)
            for each in writers
            for sent in group_traffic(system, each)
            if sent.bytes_a_second > HEAVY_MULTICAST
        ]
        for writer, sent in heavy:
            remote = [reader.participant for reader in readers if system.remote(reader.participant, writer.participant)]
            hosts = set(map(system.host_of.get, remote))
            if len(hosts) <= 1 and system.coverage.knows_all("reader", writer.participant.domain):
                message = (
                    f"{sentence(writer.label)} sends {size(sent.bytes_a_second)} a second to the group {sent.group},"
                    f" and has readers on {counted(len(hosts), 'other host')}."
                )
                fix = (
                    f"Keep multicast for discovery only{setting('multicast', (each.participant for each in readers))}."
                )
                frames = [Evidence(sent.first.frame, "the first sample to the group", "ip.dst ipv6.dst")]
                queued = [at for at in system.breaks if at.kind == "queued" and writer in at.senders]
                if queued := queued if has_only_local_readers(system, writer) else []:
                    message += f" That fills the host's link, and slows the topic for every reader. {queued[0].text}"
                    frames += queued[0].evidence
                yield Problem("warning", [writer], frames, message, fix, start=sent.first.time, breaks=queued)


RULE = Cause("needless-multicast", __doc__, check, ("queued",))
