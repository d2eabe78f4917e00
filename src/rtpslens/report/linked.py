"""The report as the Python API returns it: its records can be looked up by name, and lead to each other."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from msgspec.structs import asdict

from ..common.selection import is_named, nearest
from . import records
from .records import Endpoint, Finding, Host, Participant, Process, Topic
from .ros_records import Node, Service
from .view.relations import KINDS, Ref, records_of

if TYPE_CHECKING:
    from .view.index import ReportIndex

AnyRecord: TypeAlias = Host | Process | Participant | Node | Endpoint | Topic | Service | Finding
_Row = TypeVar("_Row")


def _named(kind: str, name: str, rows: Sequence[_Row], names_of: Callable[[_Row], Iterable[str | None]]) -> _Row:
    found = [row for row in rows if is_named(name, *names_of(row))]
    if not found:
        known = [each for row in rows for each in names_of(row) if each]
        raise KeyError(f"The report has no {kind} {name}.{nearest(name, list(dict.fromkeys(known)))}")
    if len(found) > 1:
        raise KeyError(f"The report has {len(found)} records for the {kind} {name}. Choose one from its list of them.")
    return found[0]


class Report(records.Report, dict=True):
    """The whole report."""

    @classmethod
    def of(cls, plain: records.Report) -> "Report":
        return cls(**asdict(plain))

    # By name. Each raises KeyError unless exactly one record has the name.

    def topic(self, name: str) -> Topic:
        return _named("topic", name, self.topics, lambda row: (row.name, row.title))

    def node(self, name: str) -> Node:
        return _named("node", name, self.nodes, lambda row: [row.name])

    def service(self, name: str) -> Service:
        return _named("service or action", name, self.services, lambda row: [row.name])

    def participant(self, name: str) -> Participant:
        return _named(
            "participant", name, self.participants, lambda row: (row.guid_prefix, row.name, *(row.ros_nodes or ()))
        )

    def host(self, name: str) -> Host:
        return _named("host", name, self.hosts, lambda row: (row.id, row.label, *row.names, *row.addresses))

    # From one record to another. None means that the capture does not show it.

    def participant_of(self, record: Endpoint | Node | Participant) -> Participant:
        return self.participants[self._index.participant_of(self._ref(record))]

    def process_of(self, record: Endpoint | Node | Participant) -> Process | None:
        ref = self._index.processes.get(self.participant_of(record).process or "")
        return self.processes[ref.number] if ref else None

    def host_of(self, record: Endpoint | Node | Participant | Process) -> Host | None:
        ref = self._index.hosts.get((record if isinstance(record, Process) else self.participant_of(record)).host or "")
        return self.hosts[ref.number] if ref else None

    def node_of(self, endpoint: Endpoint) -> Node | None:
        owner = self._index.owners[self._ref(endpoint).number]
        return self.nodes[owner.number] if owner.kind == "node" else None

    def topic_of(self, endpoint: Endpoint) -> Topic | None:
        ref = self._index.topic_of[self._ref(endpoint).number]
        return self.topics[ref.number] if ref else None

    def participants_of(self, record: Host | Process) -> list[Participant]:
        return [self.participants[number] for number in self._index.participants_in(self._ref(record))]

    def endpoints_of(self, record: Host | Process | Participant | Node | Topic | Service) -> list[Endpoint]:
        return [self.endpoints[number] for ref in self._parts(record) for number in self._index.endpoints_of[ref]]

    def findings_of(self, record: Host | Process | Participant | Node | Topic | Service) -> list[Finding]:
        numbers = {number for ref in self._parts(record) for number in self._index.findings_of.get(ref, ())}
        return [self.findings[number] for number in sorted(numbers)]

    def _parts(self, record: AnyRecord) -> list[Ref]:
        """A host or a process stands for its participants, and any other record for itself."""
        ref = self._ref(record)
        if ref.kind in ("host", "process"):
            return [Ref("participant", number) for number in self._index.participants_in(ref)]
        return [ref]

    @cached_property
    def _index(self) -> "ReportIndex":
        from .view.index import ReportIndex

        return ReportIndex(self)

    @cached_property
    def _refs(self) -> dict[int, Ref]:
        return {id(row): Ref(kind, number) for kind in KINDS for number, row in enumerate(records_of(self, kind))}

    def _ref(self, record: AnyRecord) -> Ref:
        if id(record) not in self._refs:
            raise ValueError(f"this {type(record).__name__} is not a record of this report")
        return self._refs[id(record)]

    def __repr__(self) -> str:
        from .view.summary import as_text

        return as_text(self._index)

    def _repr_html_(self) -> str:
        from .view.summary import as_html

        return as_html(self._index)
