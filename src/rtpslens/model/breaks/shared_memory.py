"""Finds the Fast DDS participants of the capturing host whose files in /dev/shm keep them from reaching each other."""

from typing import Literal

from msgspec import Struct as Record

from ... import scan
from ...wire import prefixes
from ..basics.host_state import READING_DELAY, HostProcess
from ..basics.participants import Endpoint, Participant
from ..observations import Observations


class Barrier(Record, frozen=True):
    kind: Literal["segment-removed", "other-folder", "other-user"]
    since: int


#: What Fast DDS gives a participant's segment unless a profile says otherwise.
DEFAULT_SEGMENT = 512 << 10


class Overrun(Record, frozen=True):
    """A writer's largest sample, and the segment that is too small for it or for its backlog."""

    sample: int
    segment: int | None
    """None if its size was not recorded."""
    overwritten: int = 0
    """The messages that a best-effort reader is known to have lost."""

    @property
    def fits(self) -> bool:
        return self.sample <= (self.segment or DEFAULT_SEGMENT)


def asks_often(proxy: scan.ReaderProxy | None) -> bool:
    """Whether a reader in shared memory asks for pieces more often than it would for those that are on their way."""
    if proxy is None:
        return False
    return proxy.fragment_requests >= max(5, proxy.writer_state.samples // 5) and proxy.writer_state.resends > 0


def overrun(system: Observations, writer: Endpoint) -> Overrun | None:
    """Without a record of the segment's size, the default counts, if a reader's requests bear it out."""
    state, process = writer.writer_state, system.host_process(writer.participant)
    if not (state and state.sampled and process):
        return None
    if process.segment_size:
        return Overrun(state.largest, process.segment_size) if state.largest > process.segment_size else None
    is_short = state.largest > DEFAULT_SEGMENT and not process.xml_file and any(map(asks_often, system.proxies[state]))
    return Overrun(state.largest, None) if is_short else None


def shm_owners(system: Observations) -> dict[Participant, HostProcess]:
    """Return the participants that use shared memory with their processes, or nothing if all their files agree."""
    states = {system.window.host_state(participant) for participant in system.participants}
    files = [process.shm for state in states for process in state.processes if process.shm]
    if len({(each.folder, each.user) for each in files}) < 2 and not any(each.has_lost_segment for each in files):
        return {}
    local = (participant for participant in system.participants if participant.offers_shared_memory)
    return {each: process for each in local if (process := system.host_process(each)) and process.shm}


def _host_ids(participant: Participant) -> set[bytes | None]:
    return set(map(prefixes.shared_memory_host_id, participant.locators)) - {None}


def barrier(system: Observations, sender: Participant, receiver: Participant) -> Barrier | None:
    """Return what keeps a sender's messages from a receiver to which Fast DDS sends only through shared memory."""
    owners = system.once(shm_owners)
    ours, theirs = owners.get(sender), owners.get(receiver)
    if not (ours and ours.shm and theirs and theirs.shm) or ours is theirs:
        return None
    machines = {sender.machine_id, receiver.machine_id}
    if _host_ids(sender).isdisjoint(_host_ids(receiver)) or (len(machines) > 1 and all(machines)):
        return None
    met = max(sender.seen, receiver.seen).time
    if ours.shm.folder != theirs.shm.folder:
        found = Barrier("other-folder", met)
    elif ours.shm.user != theirs.shm.user and None not in (ours.shm.user, theirs.shm.user):
        found = Barrier("other-user", met)
    elif ours.shm.has_lost_segment:
        found = Barrier("segment-removed", max(met, ours.shm.time))
    else:
        return None
    # A participant that shuts down removes its own files.
    ends = [process.ended or system.window.ended for process in (ours, theirs)]
    ends += [each.disposed.time for each in (sender, receiver) if each.disposed]
    return found if min(ends) > found.since + READING_DELAY else None
