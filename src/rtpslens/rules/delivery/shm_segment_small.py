"""A sample is larger than the segment of shared memory through which Fast DDS sends it.

**On the wire.** Nothing. The sample of shared memory shows the size of a writer's samples, and the host's state shows
the size of its segment, which is 512 KiB by default. A reliable reader keeps asking for pieces again.

**Why it matters.** The writer puts the later pieces of a sample over the earlier ones, whether or not a reader has
taken them. A best-effort reader then loses the whole sample, and a reliable one gets it late. This is a common reason
why images or point clouds come at a low rate on one host. No capture shows what a best-effort reader loses, so its
topic has the status `unknown`.

**Not reported.** A reliable reader that seldom asks again. Samples that fit one by one, and not all together. A capture
that rtpslens did not make on that host.

**Severity.** Warning if the segment's size was recorded, there is a best-effort reader, and a reliable one's requests
show that pieces are lost. Otherwise info.

**Fix.** Give the writer's process a profile with a shared-memory transport whose `segment_size` holds several samples.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import size
from ...common.wording import listed, sentence
from ...model import System
from ...model.breaks.base import Break, participant_of
from ...model.breaks.mute_nodes import endpoints
from ...model.breaks.shared_memory import DEFAULT_SEGMENT
from ..base import Problem, Severity, Symptom

#: The advised segment holds this many samples of each large topic.
SAMPLES_HELD = 4


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for same in grouped(breaks, lambda at: participant_of(at.senders[0])):
        samples = {writer: at.detail.sample for at in same for writer in endpoints(at.senders)}
        readers = list(dict.fromkeys(reader for at in same for reader in endpoints(at.receivers)))
        asking = list(dict.fromkeys(each.owner for each in readers if each.is_reliable))
        losing = list(dict.fromkeys(each.owner for each in readers if not each.is_reliable))
        owner, segment = next(iter(samples)).owner, same[0].detail.segment
        message = f"{sentence(owner)} sends samples of up to {size(max(samples.values()))} on"
        message += f" {listed(each.topic_name or '' for each in samples)} through a segment of shared memory"
        if segment:
            message += f" of only {size(segment)}."
        else:
            message += f" that holds {size(DEFAULT_SEGMENT)} by default. The capture does not record its size."
        message += " Later pieces of a sample overwrite those that a reader has not yet taken."
        if asking:
            message += f" {sentence(listed(asking))} had to ask for pieces again and again."
        if losing:
            message += f" With best effort, {listed(losing)} can lose whole samples, which no capture shows."
        megabytes = -(-SAMPLES_HELD * sum(samples.values()) // 10**6)
        fix = (
            f"Give {owner} an XML profile whose participant has a UDPv4 transport and an SHM transport with"
            f" <segment_size>{megabytes * 10**6}</segment_size>, and useBuiltinTransports false. Name the file in"
            " FASTRTPS_DEFAULT_PROFILES_FILE (Fast DDS 3: FASTDDS_DEFAULT_PROFILES_FILE). /dev/shm needs that room."
        )
        severity: Severity = "warning" if asking and losing and segment else "info"
        evidence = [each for at in same for each in at.evidence]
        start = min(at.start for at in same)
        yield Problem(severity, [*samples, *readers], evidence, message, fix, start=start, breaks=same)


RULE = Symptom("shm-segment-small", __doc__, describe, ("over-segment",))
