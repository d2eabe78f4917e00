"""Heavy data goes to a multicast group, though at most one other host reads it.

**On the wire.** A writer sends more than 1 Mbit/s to a group, and the readers of its topic are on one other host or
none.

**Why it matters.** Wi-Fi sends multicast at its lowest rate, and a simple switch floods it, so everyone slows down.

**Not reported.** Announcements, readers on several hosts, a capture that missed part of discovery.

**Severity.** Info.

**Fix.** Keep multicast for discovery only (Cyclone: `AllowMulticast` = `spdp`).
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import counted, sentence
from ...model import Evidence, System
from ...model.contrasts.volumes import group_traffic
from ...model.thresholds import HEAVY_MULTICAST
from ..advice import setting
from ..base import Check, Problem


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
                frames = [Evidence(sent.first.frame, "the first sample to the group")]
                yield Problem("info", [writer], frames, message, fix, start=sent.first.time)


RULE = Check("needless-multicast", __doc__, check)
