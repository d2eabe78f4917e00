"""What Fast DDS concludes of hosts and processes by its own tests, where that differs from the evidence."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping

from msgspec import Struct as Record

from ...wire import vendors
from ..basics.participants import Participant


class FastDdsVerdict(Record, frozen=True):
    relation: str
    """`host` or `process`."""
    test: str
    same: bool
    """What the test says. The evidence says the opposite."""
    participants: list[Participant]


def _disagreements(
    relation: str,
    test: str,
    key: Callable[[Participant], Hashable],
    truth: Mapping[Participant, object],
    participants: list[Participant],
) -> Iterator[FastDdsVerdict]:
    known = [participant for participant in participants if key(participant) and participant in truth]
    sides: tuple[Callable[[Participant], Hashable], ...] = (key, truth.get)
    for same, (shared, differing) in ((True, sides), (False, sides[::-1])):
        groups: dict[Hashable, list[Participant]] = defaultdict(list)
        for participant in known:
            groups[shared(participant)].append(participant)
        for group in groups.values():
            if len(set(map(differing, group))) > 1 and len({participant.prefix for participant in group}) > 1:
                yield FastDdsVerdict(relation, test, same, group)


def fast_dds_verdicts(
    participants: list[Participant], hosts: Mapping[Participant, object], processes: Mapping[Participant, object]
) -> list[FastDdsVerdict]:
    """From 3.2 the machine id, where both have one, takes the place of the first four bytes in most decisions."""
    # A Discovery Server's prefix is set by its id, and it has no user data to send.
    own = [each for each in participants if each.vendor_id == vendors.FAST_DDS and not each.is_server]
    return [
        *_disagreements("host", "first 4 bytes", lambda participant: participant.prefix[:4], hosts, own),
        *_disagreements("host", "machine id", lambda participant: participant.machine_id, hosts, own),
        *_disagreements("process", "first 8 bytes", lambda participant: participant.prefix[:8], processes, own),
    ]
