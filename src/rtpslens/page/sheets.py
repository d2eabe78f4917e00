"""The sheets that the page's links open, and the names by which its search finds them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct as Record

from ..lookup.guids import Field, explain
from ..report.view import phrases
from ..report.view.facts import Fact, fact_sheet
from ..report.view.index import Kind, Ref, ReportIndex
from ..report.view.transforms import frame_tree
from .maps import Map
from .tables import TOPIC_TOTALS, Cell, Content, Tables, link

_KINDS: tuple[Kind, ...] = ("node", "topic", "service", "participant", "host", "process")
#: The facts that hold other names for a record, beside its title.
_ALIASES = ("on the wire", "type", "prefix", "name", "nodes", "names", "addresses")


class Sheet(Record, omit_defaults=True):
    title: str
    kind: str
    facts: list[tuple[str, Content]] = []
    findings: list[int] = []
    rows: dict[str, list[int]] = {}
    """By the name of their table."""
    hidden_columns: dict[str, list[str]] = {}
    """By the name of their table."""
    prefix: str | None = None
    fields: list[Field] | None = None
    """What the prefix's bytes mean."""
    place: str | None = None


class Findable(NamedTuple):
    link: str
    title: str
    kind: str
    aliases: str = ""


def _content(index: ReportIndex, fact: Fact) -> Content:
    if fact.refs:
        return [link(index, ref) for ref in fact.refs]
    if fact.status:
        return Cell(". ".join(filter(None, (fact.status, fact.text))), style=fact.status.replace(" ", "-"))
    return fact.text


class Sheets:
    def __init__(self, index: ReportIndex, tables: Tables, maps: Iterable[Map]) -> None:
        self._index, self._tables = index, tables
        self.by_link: dict[str, Sheet] = {}
        self.findable: list[Findable] = []
        for kind in _KINDS:
            for ref in index.every(kind):
                self._add_record(ref)
        self.by_link.update(self._arrows(maps))
        for number, frame in enumerate(frame_tree(index.report.transforms)):
            facts: list[tuple[str, Content]] = []
            if frame.edge:
                facts = [("Parent", frame.edge.parent), ("Transform", frame.about), ("Topic", frame.edge.topic)]
            self.by_link[f"frame-{number}"] = Sheet(frame.name, "TF frame", facts or [("Parent", "none: it is a root")])
            self.findable.append(Findable(f"frame-{number}", frame.name, "TF frame"))
        for ref in index.every("finding"):
            about = ", ".join(map(index.name, index.subjects[ref.number][:2]))
            finding = index.report.findings[ref.number]
            words = " ".join([finding.message, *phrases.details(finding), finding.fix])
            self.findable.append(Findable(str(ref), index.name(ref), f"finding {about}".strip(), words))
        for ref in index.every("endpoint"):
            endpoint, owner = index.report.endpoints[ref.number], index.owners[ref.number]
            about = f"{endpoint.kind} of {index.name(ref)} in {index.name(owner)}"
            self.findable.append(Findable(str(index.topic_of[ref.number] or owner), endpoint.guid, about))

    def _add_record(self, ref: Ref) -> None:
        index = self._index
        facts, title = fact_sheet(index, ref), index.distinct_name(ref)
        kind = index.report.services[ref.number].kind if ref.kind == "service" else ref.kind
        shown = [(fact.name[0].upper() + fact.name[1:], _content(index, fact)) for fact in facts]
        used = [each for refs in index.interfaces(ref).values() for each in refs] if ref.kind == "node" else []
        rows = self._tables.rows_of([*used, *(Ref("endpoint", number) for number in index.endpoints_of[ref])])
        sheet = self.by_link[str(ref)] = Sheet(title, kind, shown, index.findings_of[ref], rows)
        if ref.kind == "node":  # its own rates are in the rows of its endpoints
            sheet.hidden_columns = {"topics": TOPIC_TOTALS}
        if ref.kind == "participant":
            row = index.report.participants[ref.number]
            sheet.prefix, sheet.place = row.guid_prefix, index.place(row)
            sheet.fields = explain(bytes.fromhex(row.guid_prefix), bytes.fromhex(row.vendor_id), row.layout).fields
        if ref not in index.service_of:
            self.findable.append(Findable(str(ref), title, kind, " ".join(f.text for f in facts if f.name in _ALIASES)))

    def _arrows(self, maps: Iterable[Map]) -> Iterator[tuple[str, Sheet]]:
        """An arrow with more topics than its label can name opens to all of them."""
        for drawn in maps:
            for name, (title, refs) in drawn.overflows.items():
                yield name, Sheet(title, "arrow", rows=self._tables.rows_of(refs))
