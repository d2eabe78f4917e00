"""The findings that a team has accepted, named so that they are known again in the next run."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct as Record

from .. import rules
from ..model import Endpoint, Participant
from .roles import EndpointSpec, endpoint_label, labels
from .topology import Topology

#: A node died or froze, or a steady flow stopped for good. Their warnings fail a case whatever `fail-on` says.
FATAL_RULES = frozenset(("participant-silent", "lease-expired", "process-restarted", "topic-stopped"))
#: One finding of these rules joins many topics. An older baseline has an entry for each topic, and they count together.
_JOINED_RULES = frozenset(("domain-mismatch",))


class Accepted(Record, frozen=True, order=True, forbid_unknown_fields=True):
    """A baseline accepts findings of this rule about these subjects, or some of them, up to this severity."""

    rule: str
    severity: rules.Severity
    about: tuple[str, ...] = ()


def is_as_grave(severity: rules.Severity, other: rules.Severity) -> bool:
    return rules.SEVERITIES.index(severity) <= rules.SEVERITIES.index(other)


class AcceptedFindings:
    def __init__(self, entries: Iterable[Accepted]) -> None:
        self._by_subject: dict[tuple[str, str | None], list[Accepted]] = defaultdict(list)
        for entry in entries:
            for subject in (None, *entry.about):
                self._by_subject[entry.rule, subject].append(entry)

    def cover(self, found: Accepted) -> bool:
        """Whether a finding is no more severe than the accepted one, and has no other subject."""
        if found.rule in _JOINED_RULES and len(found.about) > 1:
            return all(self.cover(Accepted(found.rule, found.severity, (subject,))) for subject in found.about)
        entries = self._by_subject.get((found.rule, next(iter(found.about), None)), ())
        return any(is_as_grave(e.severity, found.severity) and set(found.about) <= set(e.about) for e in entries)


def _namer(topology: Topology) -> Callable[[Participant | Endpoint], str | None]:
    """Return a function that names a finding's subject. A subject that the topology leaves out has no name."""
    label = labels(topology.roles.values())

    def name(subject: Participant | Endpoint) -> str | None:
        participant = subject.participant if isinstance(subject, Endpoint) else subject
        if (role := topology.roles.get(participant)) is None:
            return None
        if isinstance(subject, Participant):
            return label(role)
        topic = topology.mask_for(participant)(subject.topic or "an unknown topic")
        return endpoint_label(EndpointSpec(subject.kind, topic, "", ()), role, label)

    return name


def may_end(entries: Iterable[Accepted], topology: Topology) -> Callable[[Participant | Endpoint], bool]:
    """Return a function that tells whether the team has accepted that a participant dies, or that a writer's flow
    stops.
    """
    name, names = _namer(topology), {about for entry in entries if entry.rule in FATAL_RULES for about in entry.about}
    return lambda subject: name(subject) in names


def as_accepted(problems: Iterable[tuple[str, rules.Problem]], topology: Topology) -> list[Accepted]:
    """Return each problem as a baseline would accept it.

    A problem that doubt lowered to info gets the severity that it would have had.
    """
    name = _namer(topology)

    def entry(rule: str, problem: rules.Problem) -> Accepted:
        about = sorted(set(filter(None, map(name, problem.subjects))))
        return Accepted(rule, problem.lowered_from or problem.severity, tuple(about))

    return [entry(rule, problem) for rule, problem in problems]


def names_of(topology: Topology) -> dict[Participant, set[str]]:
    """Return the names by which accepted findings can refer to each participant and its endpoints."""
    label, names = labels(topology.roles.values()), {}
    for participant, role in topology.roles.items():
        mask = topology.mask_for(participant)
        specs = (EndpointSpec(e.kind, mask(e.topic or ""), "", ()) for e in participant.endpoints.values())
        names[participant] = {label(role), *(endpoint_label(spec, role, label) for spec in specs)}
    return names


def still_relevant(entries: Iterable[Accepted], topology: Topology) -> list[Accepted]:
    """Return the entries whose subjects still exist. They stay accepted, even if they did not occur in this run."""
    present = set().union(*names_of(topology).values())
    return [entry for entry in entries if present.issuperset(entry.about)]
