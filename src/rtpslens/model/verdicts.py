"""What Fast DDS concludes of hosts and processes by its own tests, where that differs from the evidence."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from ..wire import vendors
from .participants import Life


class Verdict(NamedTuple):
    relation: str
    """`host` or `process`."""
    test: str
    same: bool
    """What the test says. The evidence says the opposite."""
    lives: list[Life]


def _disagreements(
    relation: str, test: str, key: Callable[[Life], Hashable], truth: Mapping[Life, object], lives: list[Life]
) -> Iterator[Verdict]:
    known = [life for life in lives if key(life) and life in truth]
    sides: tuple[Callable[[Life], Hashable], ...] = (key, truth.get)
    for same, (shared, differing) in ((True, sides), (False, sides[::-1])):
        groups: dict[Hashable, list[Life]] = defaultdict(list)
        for life in known:
            groups[shared(life)].append(life)
        for group in groups.values():
            if len(set(map(differing, group))) > 1 and len({life.prefix for life in group}) > 1:
                yield Verdict(relation, test, same, group)


def fast_dds_verdicts(
    lives: list[Life], hosts: Mapping[Life, object], processes: Mapping[Life, object]
) -> list[Verdict]:
    """From 3.2 the machine id, where both have one, takes the place of the first four bytes in most decisions."""
    own = [life for life in lives if life.vendor_id == vendors.FAST_DDS]
    return [
        *_disagreements("host", "first 4 bytes", lambda life: life.prefix[:4], hosts, own),
        *_disagreements("host", "machine id", lambda life: life.machine_id, hosts, own),
        *_disagreements("process", "first 8 bytes", lambda life: life.prefix[:8], processes, own),
    ]
