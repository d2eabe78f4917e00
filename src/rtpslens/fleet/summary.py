"""What many captures show together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations

from msgspec import Struct as Record

from .. import rules
from ..common.grouping import grouped
from ..common.wording import counted, listed
from ..model import System
from ..model.identity.host_evidence import HostEvidence, apart, differ, host_evidence_of, two_machines
from ..report.records import Finding
from ..wire.prefixes import OFFLINE_HOST_ID

#: Pairs are tried among this many sightings of one value. A clash among more shows among these too.
MOST_COMPARED = 64


class Sighting(Record, frozen=True):
    """The facts about a participant that can be compared with a participant in another capture."""

    capture: str
    prefix: str
    host: HostEvidence
    place: str
    process: tuple[object, ...]
    start: float
    end: float
    is_server: bool
    """A Discovery Server's prefix is meant to stay."""


class Across(Record):
    """A finding that only several captures together show."""

    rule: str
    severity: rules.Severity
    subjects: list[str]
    captures: list[str]
    message: str
    fix: str


class RuleTotal(Record):
    rule: str
    severity: rules.Severity
    findings: int
    captures: list[str]


class Summary(Record):
    captures: int
    unreadable: list[str]
    rules: list[RuleTotal]
    across: list[Across]


def sightings(capture: str, system: System) -> list[Sighting]:
    return [
        Sighting(
            capture,
            participant.prefix.hex(),
            host_evidence_of(participant),
            system.place_of(participant),
            (participant.pid, participant.decoded.process_key),
            participant.seen.time / 1e9,
            participant.last.time / 1e9,
            participant.is_server,
        )
        for participant in system.participants
    ]


def _clashes(
    seen: list[Sighting], key: Callable[[Sighting], Hashable], clash: Callable[[Sighting, Sighting], bool]
) -> Iterator[list[Sighting]]:
    """Yield, for each value of the key, the sightings that clash with another, unless one capture shows that alone."""
    for alike in grouped(seen, key):
        distinct = list({(s.host, s.process if key is _prefix else None): s for s in alike}.values())
        pairs = [(a, b) for a, b in combinations(distinct[:MOST_COMPARED], 2) if clash(a, b)]
        if any(a.capture != b.capture for a, b in pairs):
            sides = list(dict.fromkeys(sighting for pair in pairs for sighting in pair))
            yield sides + [sighting for sighting in distinct[MOST_COMPARED:] if clash(sighting, sides[0])]


def _prefix(sighting: Sighting) -> str | None:
    return None if sighting.is_server else sighting.prefix


def _overlap(a: Sighting, b: Sighting) -> bool:
    return a.start <= b.end and b.start <= a.end


def _clones(a: Sighting, b: Sighting) -> bool:
    """Whether two machines share a machine id.

    If they have one name and ran at different times, they may be one machine that moved.
    """
    x, y = a.host, b.host
    other_id = differ(x.host_id, y.host_id) or x.host_id == OFFLINE_HOST_ID
    return other_id and apart(x, y) and (_overlap(a, b) or differ(x.host_name, y.host_name))


def _two_users(a: Sighting, b: Sighting) -> bool:
    x, y = a.host, b.host
    other_process = any(map(differ, a.process, b.process))
    return other_process or differ(x.machine_id, y.machine_id) or (apart(x, y) and _overlap(a, b))


def _across(seen: list[Sighting]) -> Iterator[Across]:
    def found(rule: str, sides: list[Sighting], what: str, fix: str) -> Across:
        places = listed(f"{sighting.place} in {sighting.capture}" for sighting in sides)
        prefixes, names = sorted({s.prefix for s in sides}), sorted({s.capture for s in sides})
        return Across(rule, "warning", prefixes, names, f"{what}: {places}.", fix)

    for sides in _clashes(seen, _prefix, _two_users):
        what = f"{counted(len(sides), 'participant')} use the prefix {sides[0].prefix}"
        yield found("guid-reused", sides, what, "Remove the configured prefix, or give each its own.")
    for sides in _clashes(seen, lambda s: s.host.host_id, lambda a, b: two_machines(a.host, b.host)):
        what = f"Different machines have the Fast DDS host id {(sides[0].host.host_id or b'').hex()}"
        yield found("host-id-collision", sides, what, "If they ever share a network, change one's address.")
    for sides in _clashes(seen, lambda s: s.host.machine_id, _clones):
        what = f"Different machines have the machine id {sides[0].host.machine_id}"
        yield found("machine-id-cloned", sides, what, "Give each its own: systemd-machine-id-setup.")


def summarise(results: Sequence[tuple[str, Sequence[Finding] | None, list[Sighting]]]) -> Summary:
    """Sum results up. Each is a capture's name, its findings (None if it was unreadable) and its sightings."""
    totals: dict[tuple[rules.Severity, str], Counter[str]] = defaultdict(Counter)
    for name, findings, _ in results:
        for finding in findings or ():
            totals[finding.severity, finding.rule][name] += 1
    order = [
        (severity, rule) for severity in rules.SEVERITIES for rule in rules.all_rules() if (severity, rule) in totals
    ]
    return Summary(
        captures=len(results),
        unreadable=[name for name, findings, _ in results if findings is None],
        rules=[
            RuleTotal(rule, severity, totals[severity, rule].total(), list(totals[severity, rule]))
            for severity, rule in order
        ],
        across=list(_across([sighting for _, _, seen in results for sighting in seen])),
    )
