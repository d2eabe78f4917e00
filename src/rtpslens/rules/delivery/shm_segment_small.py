"""The segment of shared memory through which Fast DDS sends is too small for a sample, or for a reader's backlog.

**On the wire.** Nothing. The sample of shared memory shows the size of a writer's samples, and the host's state shows
the size of its segment, which is 512 KiB by default. A reliable reader keeps asking for pieces again. While rtpslens
samples shared memory, it also counts the messages that are written over before a reader has taken them.

**Why it matters.** The writer puts new messages over old ones, whether or not a reader has taken them. So a large
sample overwrites its own first pieces, and a fast topic overwrites what waits for a reader that is briefly off the CPU.
A best-effort reader then loses the whole sample, and a reliable one gets it late. This is a common reason why images or
point clouds come at a low rate on one host. The count is a lower bound. If it shows no loss, a best-effort topic whose
samples do not fit has the status `unknown`.

**Not reported.** A reliable reader that seldom asks again, or whose samples fit one by one. Fewer than 5 lost messages,
or under 1%, of samples that fit. A capture that rtpslens did not make on that host.

**Severity.** Warning if a best-effort reader was seen to lose messages. Also if the segment's size was recorded, there
is a best-effort reader, and a reliable one's requests show that pieces are lost. Otherwise info.

**Fix.** Give the writer's process a profile with a shared-memory transport whose `segment_size` holds several samples.
If the samples fit, also see what keeps the reader's process from running.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import size
from ...common.wording import counted, listed, sentence
from ...model import System
from ...model.breaks.base import Break, participant_of
from ...model.breaks.mute_nodes import endpoints
from ...model.breaks.shared_memory import DEFAULT_SEGMENT
from ..base import Problem, Severity, Symptom

#: The advised segment holds this many samples of each large topic.
SAMPLES_HELD = 4
#: For samples that fit, it holds a second of them, and is at least this many times as large as before.
LEAST_GROWTH = 4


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
        fits = all(at.detail.fits for at in same)
        if fits:
            message += " When a reader falls behind, new samples overwrite those that it has not yet taken."
        else:
            message += " Later pieces of a sample overwrite those that a reader has not yet taken."
        if asking:
            message += f" {sentence(listed(asking))} had to ask for pieces again and again."
        if lost := [at for at in same if at.detail.overwritten]:
            owners = listed(dict.fromkeys(reader.owner for at in lost for reader in endpoints(at.receivers)))
            count = counted(sum(at.detail.overwritten for at in lost), "message")
            message += f" {sentence(owners)} lost at least {count} that way, and best effort repairs none."
        elif losing:
            message += f" With best effort, {listed(losing)} can lose whole samples, which this capture does not show."
        needed = SAMPLES_HELD * sum(samples.values())
        if fits:
            rates = ((system.timing.cadences.get(writer), sample) for writer, sample in samples.items())
            each_second = sum((cadence.rate or 0) * sample for cadence, sample in rates if cadence)
            needed = max(needed, int(each_second), LEAST_GROWTH * (segment or DEFAULT_SEGMENT))
        megabytes = -(-needed // 10**6)
        fix = (
            f"Give {owner} an XML profile whose participant has a UDPv4 transport and an SHM transport with"
            f" <segment_size>{megabytes * 10**6}</segment_size>, and useBuiltinTransports false. Name the file in"
            " FASTRTPS_DEFAULT_PROFILES_FILE (Fast DDS 3: FASTDDS_DEFAULT_PROFILES_FILE). /dev/shm needs that room."
        )
        if fits:
            fix += f" Also see whether {listed(losing)} is short of CPU."
        severity: Severity = "warning" if lost or (asking and losing and segment) else "info"
        evidence = [each for at in same for each in at.evidence]
        start = min(at.start for at in same)
        yield Problem(severity, [*samples, *readers], evidence, message, fix, start=start, breaks=same)


RULE = Symptom("shm-segment-small", __doc__, describe, ("over-segment",))
