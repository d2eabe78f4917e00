"""The report as the trees of the side panel. Each line has a fact sheet, and a filter for its frames."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from rich.text import Text

from ..common.terminal import SEVERITY_STYLES
from ..common.wording import counted
from ..report.lines import FAINT, STATUS_STYLES, axis, fact_line, finding_paragraphs, plot, styled, track_note
from ..report.records import Finding, Topic
from ..report.timing import Measures
from ..report.view import phrases, timeline
from ..report.view.facts import fact_sheet
from ..report.view.index import Ref, ReportIndex, gravity
from ..report.view.transforms import frame_tree
from . import queries
from .lines import Item
from .recording import Pace

#: With more participants than this, hosts start closed.
_FEW = 24
_NAME_STYLES = {"host": "bold cyan", "process": "bold", "topic": "magenta", "service": "magenta"}


class Subject(NamedTuple):
    """What a line stands for."""

    about: Callable[[], Text]
    query: Callable[[], str] = str
    finding: Finding | None = None


class ReportTrees:
    """The trees for a panel of this `width`. Of live traffic, topics show their current rates, as in `top`."""

    def __init__(self, index: ReportIndex, width: int = 40, pace: Pace = "ended") -> None:
        self.index, self.report, self._width, self._pace = index, index.report, width, pace

    def _about(self, ref: Ref) -> Text:
        index = self.index
        if ref.kind == "finding":
            finding = self.report.findings[ref.number]
            when, frames = phrases.span(finding.start, finding.end), phrases.frames(phrases.citations(finding))
            title = "  ".join(filter(None, (finding.rule, when, frames)))
            message, *details, fix = (text for _, text in finding_paragraphs(index, ref.number, None))
            lines = [message, fix, *(Text("· ") + detail for detail in details)]
        else:
            title = f"{ref.kind.title()} {index.distinct_name(ref)}"
            lines = [fact_line(fact, FAINT) for fact in fact_sheet(index, ref)]
            lines += [self._finding_label(number) for number in index.findings_of[ref]]
        return Text("\n").join([styled((title, "bold")), *lines])

    def _subject(self, ref: Ref) -> Subject:
        finding = self.report.findings[ref.number] if ref.kind == "finding" else None
        return Subject(partial(self._about, ref), partial(queries.of_record, self.index, ref), finding)

    def _key(self, ref: Ref) -> object:
        """Return a key that stays the same from one report to the next. A record's number does not."""
        index = self.index
        if ref.kind == "finding":
            finding = self.report.findings[ref.number]
            return finding.rule, *finding.subjects[:2], *finding.frames[:1]
        if ref.kind in ("topic", "service"):
            return ref.kind, index.distinct_name(ref)
        row = self.report.participants[index.participants_in(ref)[0]]
        own = (
            self.report.endpoints[ref.number].guid if ref.kind == "endpoint" else ref.kind == "node" and index.name(ref)
        )
        return ref.kind, row.guid_prefix, row.life, own

    def _item(
        self, ref: Ref, note: Text, children: Callable[[], list[Item]] | None = None, is_open: bool = False
    ) -> Item:
        label = styled((self.index.name(ref), _NAME_STYLES.get(ref.kind, ""))) + note
        return Item(self._key(ref), label, self._subject(ref), children, is_open)

    def _group(self, name: str, about: str, children: Callable[[], list[Item]], is_open: bool = False) -> Item:
        return Item(name, styled((name, "bold")), Subject(partial(styled, about)), children, is_open)

    def _with_stock_apart(self, parent: object, refs: Iterable[Ref], item: Callable[[Ref], Item]) -> list[Item]:
        """Return an item for each record, with those that ROS 2 makes by itself in one closed group."""
        own, stock = list[Ref](), list[Ref]()
        for ref in refs:
            (stock if self.index.is_stock(ref) else own).append(ref)
        about = "ROS 2 makes these by itself."
        group = self._group(f"{len(stock):,} stock", about, lambda: list(map(item, stock)))
        return [*map(item, own), *([group._replace(key=(parent, "stock"))] if stock else [])]

    # The network

    def network(self) -> list[Item]:
        index, items = self.index, []
        is_open = len(self.report.participants) <= _FEW or len(index.members) == 1
        for host, processes in index.members.items():
            children = partial(self._processes, processes)
            if host:
                actors = index.actors(index.participants_in(index.hosts[host]))
                note = _faint(counted(len(actors), "node" if index.is_ros else "participant"))
                items.append(self._item(index.hosts[host], note, children, is_open))
            else:
                items.append(self._group("host unknown", "The capture does not show their host.", children, is_open))
        return items

    def _processes(self, processes: dict[str | None, list[int]]) -> list[Item]:
        items = []
        for process, numbers in processes.items():
            children = partial(self._participants, numbers)
            if process:
                note = _faint(phrases.stack(self.report.participants[numbers[0]]))
                items.append(self._item(self.index.processes[process], note, children, True))
            else:
                items.append(self._group("process unknown", "The capture does not show their process.", children, True))
        return items

    def _participants(self, numbers: list[int]) -> list[Item]:
        items = []
        for number in numbers:
            ref, row = Ref("participant", number), self.report.participants[number]
            note = _faint(phrases.participant_id(row))
            if (state := self.index.state(number)) not in ("alive", "unknown"):
                note += styled((f"  {state}", STATUS_STYLES.get(state, FAINT)))
            children = partial(self._inside_participant, ref) if self.index.endpoints_of[ref] else None
            items.append(self._item(ref, note, children, is_open=len(self.index.nodes_of[number]) > 1))
        return items

    def _inside_participant(self, ref: Ref) -> list[Item]:
        index = self.index
        nodes = [self._item(node, Text(), partial(self._endpoints, node)) for node in index.nodes_of[ref.number]]
        return [*nodes, *self._endpoints(ref)]

    def _endpoints(self, holder: Ref) -> list[Item]:
        """List endpoints: under a topic or a service by their owners, and under an owner by their topics."""
        index, rows = self.index, self.report.endpoints

        def item(ref: Ref) -> Item:
            row, owner = rows[ref.number], index.owners[ref.number]
            name = (index.name(ref), "magenta") if owner == holder else (index.name(owner), "")
            note = phrases.rate(self._rate(row)) or phrases.count(row.samples)
            label = styled((f"{row.kind} ", FAINT), name) + _faint(note)
            return Item((holder.kind, self._key(ref)), label, self._subject(ref))

        numbers = [n for n in index.endpoints_of[holder] if holder.kind != "participant" or index.owners[n] == holder]
        refs = [Ref("endpoint", number) for number in sorted(numbers, key=lambda n: rows[n].kind != "writer")]
        if holder.kind in ("topic", "service"):
            return list(map(item, refs))
        return self._with_stock_apart(self._key(holder), refs, item)

    # Topics

    def _rate(self, row: Measures) -> float | None:
        return {"ended": row.rate, "flowing": row.recent_rate, "quiet": None}[self._pace]

    def _load(self, topic: Topic) -> float:
        return (self._rate(topic) or 0) * (topic.sample_size or 0)

    def _topic(self, ref: Ref) -> Item:
        topic = self.report.topics[ref.number]
        item = self._item(ref, _status(topic.status), partial(self._endpoints, ref))
        rate = phrases.rate(self._rate(topic))
        if self._pace == "ended":
            return item._replace(label=item.label + _faint(rate))
        bandwidth = phrases.bandwidth(self._load(topic))
        return item._replace(label=styled(f"{rate:>9} ", (f"{bandwidth:>9} ", FAINT)) + item.label)

    def topics(self) -> list[Item]:
        """List the topics in trouble first.

        For live traffic the busiest come next. For a file, the topics with data come next, sorted by name.
        """

        def rank(ref: Ref) -> tuple[int, float, str]:
            topic = self.report.topics[ref.number]
            load = bool(topic.samples) if self._pace == "ended" else self._load(topic)
            return gravity(topic.status), -load, topic.name

        return self._with_stock_apart("topics", sorted(self.index.topics, key=rank), self._topic)

    def _finding_label(self, number: int) -> Text:
        finding = self.report.findings[number]
        severity = (f"{finding.severity:8}", SEVERITY_STYLES[finding.severity])
        return styled(severity, finding.rule) + _faint(finding.message[:160])

    def findings(self) -> list[Item]:
        refs = self.index.every("finding")
        return [Item(self._key(ref), self._finding_label(ref.number), self._subject(ref)) for ref in refs]

    def timeline(self) -> list[Item]:
        index, length = self.index, self.report.capture.duration
        lifetimes = [track for group in timeline.participant_tracks(index).values() for track in group]
        tracks = [*timeline.finding_tracks(index), *timeline.topic_tracks(index), *lifetimes]
        width = max(self._width * 3 // 5 - 4, 12)
        legend = "Each line is a finding, a topic's rate or a participant's lifetime. Dots are a pause or a silence."
        items = [Item("axis", styled((axis(length, width), FAINT)), Subject(partial(styled, legend)))]
        for track in tracks:
            name = styled(" ", (track.name, _NAME_STYLES.get(track.ref.kind, ""))) + _faint(track_note(track))
            items.append(Item(self._key(track.ref), plot(track, length, width) + name, self._subject(track.ref)))
        return items if tracks else []

    # ROS 2

    def ros(self) -> list[Item]:
        report = self.report
        groups = [
            (
                "Nodes",
                report.nodes,
                "Each node opens to its interfaces, and those to the nodes at their other end.",
                self._nodes,
            ),
            ("Services and actions", report.services, "Each opens to its latest calls or goals.", self._services),
            ("TF", report.transforms, "The frames, each under its parent.", self._frames),
            ("Logs", report.logs, "The warnings and errors on /rosout.", self._logs),
        ]
        return [self._group(name, about, children, True) for name, rows, about, children in groups if rows]

    def _nodes(self) -> list[Item]:
        def item(node: Ref) -> Item:
            return self._item(node, _faint(self.index.qualifiers.get(node, "")), partial(self._interfaces, node))

        return self._with_stock_apart("nodes", sorted(self.index.every("node"), key=self.index.name), item)

    def _interfaces(self, node: Ref) -> list[Item]:
        """The graph around a node. An arrow to the right is what it publishes or calls."""
        index, items = self.index, []
        for heading, refs in index.interfaces(node).items():
            is_outward = heading == "publishers" or heading.endswith("clients")
            for ref in (ref for ref in refs if not index.is_stock(ref)):
                sources, targets = index.ends(ref)
                peers = [self._item(peer, Text()) for peer in (targets if is_outward else sources)]
                peers = [peer._replace(key=(self._key(node), heading, self._key(ref), peer.key)) for peer in peers]
                item = self._item(ref, _status(index.status(ref)), peers.copy if peers else None)
                arrow = styled(("→ " if is_outward else "← ", FAINT))
                items.append(item._replace(key=(self._key(node), heading, item.key), label=arrow + item.label))
        return items

    def _services(self) -> list[Item]:
        def item(ref: Ref) -> Item:
            service = self.report.services[ref.number]
            note = _status(service.status) + _faint(phrases.outcomes(service))
            return self._item(ref, note, partial(self._calls, ref) if service.recent else None)

        return self._with_stock_apart("services", self.index.services, item)

    def _calls(self, service: Ref) -> list[Item]:
        items = []
        for call in self.report.services[service.number].recent:
            text = f"{phrases.moment(call.start)} {phrases.call(call)}"
            subject = Subject(partial(styled, text), partial(queries.of_frames, call.frames))
            items.append(Item((call.name, call.start), styled(text), subject))
        return items

    def _frames(self) -> list[Item]:
        items = []
        for number, frame in enumerate(frame_tree(self.report.transforms)):
            label = styled("  " * frame.depth, (frame.name, "yellow" if frame.parents > 1 else "")) + _faint(
                frame.about
            )
            about = f"{frame.edge.parent} → {frame.name}: {frame.about}" if frame.edge else f"{frame.name} is a root."
            query = partial(queries.of_topics, [frame.edge.topic] if frame.edge else [])
            items.append(Item(("frame", number), label, Subject(partial(styled, about), query)))
        return items

    def _logs(self) -> list[Item]:
        return [
            Item(
                ("log", log.frame, log.text),
                styled((f"{log.node} ", "yellow" if log.level == "warning" else "red"), log.text),
                Subject(partial(styled, phrases.log_line(log)), partial(queries.of_frames, [log.frame])),
            )
            for log in self.report.logs
        ]


def _faint(text: str) -> Text:
    return styled((f"  {text}" if text else "", FAINT))


def _status(status: str) -> Text:
    return styled((f"  {status}", STATUS_STYLES.get(status, FAINT)))
