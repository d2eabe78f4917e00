"""The map: hosts, processes and nodes as nested boxes, and topics and services as arrows between them.

It has as much detail as can still be read. Where a participant has no ROS 2 node, the participant is drawn.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from msgspec import Struct as Record

from ..common.wording import counted, listed
from ..report.topic_records import Path, Topic
from ..report.view import phrases
from ..report.view.index import Ref, ReportIndex
from ..wire import ros
from .layout import Arrow, Box, Label, arrange, flattened

MOST_BOXES = 24
MOST_ARROWS = 36
MOST_HOST_MAPS = 100
#: A graph of nodes has no boxes around them, and so stays readable with more.
MOST_NODES, MOST_NODE_ARROWS = 80, 120
#: The lines of an arrow's label: `MANY_LINES` in a map with at most `FEW_ARROWS`, and else `FEW_LINES`.
FEW_ARROWS, MANY_LINES, FEW_LINES = 8, 8, 2
#: The styles of arrows, in the order in which they are kept when not all fit.
_STYLES = ("broken", "troubled", "ok", "unknown")
_STYLE_OF_STATUS = {"failed": "broken", "stopped": "troubled", "degraded": "troubled", "ok": "ok", "idle": "ok"}
_GRAPH = "map-nodes"
#: How far a map goes into a host. With the last, nodes are drawn without their hosts and processes.
_HOSTS, _PROCESSES, _ACTORS, _ALONE = 1, 2, 3, 4


class _Place(NamedTuple):
    """What a box stands for: a host, one of its processes, or a node or participant of that."""

    depth: int
    host: str | None
    process: str | None = None
    actor: Ref | None = None


class _Flow(NamedTuple):
    """Each of `sources` writes a topic to each of `targets`, or calls their service."""

    ref: Ref
    sources: list[Ref]
    targets: list[Ref]
    style: str
    remark: str


class _Route(NamedTuple):
    """What the flows of one arrow have in common."""

    tail: _Place
    head: _Place
    style: str


class Map(Record):
    id: str
    title: str
    boxes: list[Box]
    arrows: list[Arrow]
    size: tuple[float, float]
    notes: list[str]
    overflows: dict[str, tuple[str, list[Ref]]]
    """For each link that reads "and 3 more": a title, and all the arrow's topics and services."""


def _remark(topic: Topic, path: Path) -> str:
    """Why a path fails, or how it is in trouble."""
    if path.stage == "match":
        pairs = (pair for pair in topic.pairs if path.writers[0] in pair.writers and path.readers[0] in pair.readers)
        return listed([obstacle for pair in pairs for obstacle in pair.obstacles] or ["match"], 6)
    return {"failed": path.stage or "", "stopped": "stopped", "degraded": "degraded"}.get(path.status, "")


def _flows(index: ReportIndex) -> Iterator[_Flow]:
    """Every ROS 2 node has the common topics, which would join all boxes to all."""
    topics = index.report.topics
    has_others = any(topic.paths and topic.name not in ros.COMMON_TOPICS for topic in topics)
    for ref in index.topics:
        topic = topics[ref.number]
        for path in topic.paths:
            style = _STYLE_OF_STATUS.get(path.status, "unknown")
            if style == "broken" or not (topic.name in ros.COMMON_TOPICS and has_others):
                writers, readers = (index.owners_of(side, topic) for side in (path.writers, path.readers))
                yield _Flow(ref, writers, readers, style, _remark(topic, path))
    for ref in index.services:
        if not index.is_stock(ref):
            service = index.report.services[ref.number]
            yield _Flow(ref, *index.ends(ref), _STYLE_OF_STATUS.get(service.status, "unknown"), service.kind)


class _Drawer:
    def __init__(self, index: ReportIndex) -> None:
        self.index, self.flows = index, [flow for flow in _flows(index) if flow.sources and flow.targets]
        #: The nodes and participants of each host.
        self.actors = {
            host: [ref for numbers in processes.values() for ref in index.actors(numbers)]
            for host, processes in index.members.items()
        }
        self.trouble = Counter(end for flow in self.flows if flow.style == "broken" for end in _ends(flow))
        for actors in self.actors.values():
            self.trouble.update(ref for ref in actors if index.severity(ref) in ("error", "warning"))
        self.flows_of: dict[str | None, list[_Flow]] = defaultdict(list)
        for flow in self.flows:
            for host in {self.place(end, _HOSTS).host for end in _ends(flow)}:
                self.flows_of[host].append(flow)
        #: The hosts that get a map of their own, and the id of that.
        self.own_maps: dict[str | None, str] = {}

    def place(self, actor: Ref, depth: int) -> _Place:
        row = self.index.report.participants[self.index.participant_of(actor)]
        return _Place(depth, row.host, row.process if depth > _HOSTS else None, actor if depth >= _ACTORS else None)

    def finest_depth(self, actors: list[Ref], room: int) -> int:
        fitting = (depth for depth in (_ACTORS, _PROCESSES) if len({self.place(a, depth) for a in actors}) <= room)
        return next(fitting, _HOSTS)

    def maps(self) -> Iterator[Map]:
        everyone = [ref for actors in self.actors.values() for ref in actors]
        if self.index.is_ros:
            yield from self.graph([ref for ref in everyone if not self.index.is_stock(ref)])
        depth = self.finest_depth(everyone, MOST_BOXES)
        while depth > _HOSTS and self.count_arrows(self.flows, depth) > MOST_ARROWS:
            depth -= 1
        if len(self.actors) == 1:
            depth = max(depth, _PROCESSES)
        elif depth < _ACTORS:
            ranked = sorted(self.actors, key=lambda host: -sum(self.trouble[ref] for ref in self.actors[host]))
            self.own_maps = {host: f"map-{n}" for n, host in enumerate(ranked[:MOST_HOST_MAPS], 1)}
        yield self.draw("map-0", "All hosts", self.flows, everyone, partial(self.place, depth=depth))
        yield from (self.host_map(host) for host in self.actors if host in self.own_maps)

    def graph(self, nodes: list[Ref]) -> Iterator[Map]:
        """Yield the graph of nodes, if it can be read. A topic such as `/tf` can join most nodes to each other."""
        pairs: Counter[Ref] = Counter()
        for flow in self.flows:
            pairs[flow.ref] += len(flow.sources) * len(flow.targets)
        hubs = [ref for ref in pairs if pairs[ref] > MOST_ARROWS]
        flows = [flow for flow in self.flows if flow.ref not in hubs or flow.style in ("broken", "troubled")]
        joined = {end for flow in flows for end in _ends(flow)}
        shown = [ref for ref in nodes if ref in joined or self.trouble[ref] or len(nodes) <= MOST_BOXES]
        if 0 < len(shown) <= MOST_NODES and self.count_arrows(flows, _ACTORS) <= MOST_NODE_ARROWS:
            shown.sort(key=self.index.name, reverse=True)  # Graphviz stacks them from the bottom up
            drawn = self.draw(_GRAPH, "Nodes and topics", flows, shown, partial(self.place, depth=_ALONE))
            if len(shown) < len(nodes):
                drawn.notes.append(f"It leaves out {counted(len(nodes) - len(shown), 'node')} that no arrow joins.")
            if hubs:
                drawn.notes.append(f"Only the troubled arrows of {listed(map(self.index.name, hubs))} are drawn.")
            yield drawn

    def host_map(self, host: str | None) -> Map:
        depth = max(self.finest_depth(self.actors[host], MOST_BOXES * 2 // 3), _PROCESSES)

        def place(actor: Ref) -> _Place:
            outside = self.place(actor, _HOSTS)
            return self.place(actor, depth) if outside.host == host else outside

        flows = []
        for flow in self.flows_of[host]:
            sources, targets = ([a for a in side if place(a).host == host] for side in (flow.sources, flow.targets))
            flows += [flow._replace(sources=sources)] if sources else []
            flows += [flow._replace(targets=targets)] if targets else []
        return self.draw(self.own_maps[host], self.index.host_name(host), flows, self.actors[host], place)

    def count_arrows(self, flows: list[_Flow], depth: int) -> int:
        pairs: set[tuple[_Place, _Place]] = set()
        for flow in flows:
            tails, heads = ({self.place(actor, depth) for actor in side} for side in (flow.sources, flow.targets))
            pairs.update((tail, head) for tail, head in product(tails, heads) if tail != head)
        return len(pairs)

    def draw(self, name: str, title: str, flows: list[_Flow], core: list[Ref], place: Callable[[Ref], _Place]) -> Map:
        """Draw a map.

        The boxes in `core` are drawn even if no arrow touches them. If there is too much to draw, what is in trouble
        is left out last.
        """
        places = {actor: place(actor) for actor in [*core, *(end for flow in flows for end in _ends(flow))]}
        most_boxes, most_arrows = (MOST_NODES, MOST_NODE_ARROWS) if name == _GRAPH else (MOST_BOXES, MOST_ARROWS)
        trouble: Counter[_Place] = Counter()
        for actor, each in places.items():
            trouble[each] += self.trouble[actor]
        kept = set(sorted(trouble, key=lambda each: (not trouble[each], -each.depth, -trouble[each]))[:most_boxes])
        hosts, boxes = self.boxes([each for each in trouble if each in kept], trouble)

        carried: dict[_Route, dict[Ref, str]] = defaultdict(dict)
        joined: set[tuple[_Place, _Place, Ref]] = set()
        for flow in sorted(flows, key=lambda flow: _STYLES.index(flow.style)):
            tails, heads = (
                {places[a]: None for a in side if places[a] in kept} for side in (flow.sources, flow.targets)
            )
            for tail, head in product(tails, heads):
                # The pairs of which nothing is known share one path, which also spans the pairs that have their own.
                is_known = flow.style == "unknown" and (tail, head, flow.ref) in joined
                joined.add((tail, head, flow.ref))
                if not is_known and (tail != head or flow.style == "broken"):
                    carried[_Route(tail, head, flow.style)][flow.ref] = flow.remark
        routes = sorted(carried, key=lambda r: (_STYLES.index(r.style), -self.bytes(carried[r]), -len(carried[r])))
        notes = [
            f"{most} of {total:,} {what} are drawn: those in trouble first."
            for what, most, total in (("boxes", most_boxes, len(trouble)), ("arrows", most_arrows, len(routes)))
            if total > most
        ]
        drawn = Map(name, title, list(flattened(hosts)), [], (0, 0), notes, {})
        room = MANY_LINES if len(routes) <= FEW_ARROWS else FEW_LINES
        for route in routes[:most_arrows]:
            self.add_arrow(drawn, Arrow(boxes[route.tail], boxes[route.head], [], route.style), carried[route], room)
        drawn.size = arrange(hosts, drawn.arrows)
        return drawn

    def bytes(self, refs: Iterable[Ref]) -> int:
        return sum(self.index.report.topics[ref.number].bytes for ref in refs if ref.kind == "topic")

    def box(self, place: _Place, is_leaf: bool) -> Box:
        """A box with nothing drawn inside it says what it holds."""
        index = self.index
        if actor := place.actor:
            remark = index.qualifiers.get(actor, "") if place.depth == _ALONE else ""
            if actor.kind == "participant":
                remark = remark or phrases.participant_id(index.report.participants[actor.number])
            return Box(list(filter(None, (index.owner_name(actor), remark))), "participant", str(actor))
        if place.depth == _PROCESSES:
            box = Box([index.process_name(place.process)], "process", str(index.processes.get(place.process or "", "")))
            first, *others = index.actors(index.members[place.host][place.process])
            content = f"{index.name(first)} +{len(others)}" if others else index.name(first)
        else:
            link = self.own_maps.get(place.host) or index.hosts.get(place.host or "", "")
            box = Box([index.host_name(place.host)], "host", str(link))
            content = counted(len(self.actors[place.host]), "node" if index.is_ros else "participant")
        box.lines += [content] if is_leaf else []
        return box

    def boxes(self, places: list[_Place], trouble: Counter[_Place]) -> tuple[list[Box], dict[_Place, Box]]:
        """Return the outermost boxes, and the box of each place."""
        outermost: list[Box] = []
        made: dict[_Place, Box] = {}
        for place in places:
            around = [_Place(_HOSTS, place.host), _Place(_PROCESSES, place.host, place.process)][: place.depth - 1]
            siblings = outermost
            for each in [place] if place.depth == _ALONE else [*around, place]:
                if each not in made:
                    made[each] = self.box(each, is_leaf=each == place)
                    siblings.append(made[each])
                siblings = made[each].boxes
            if trouble[place]:
                made[place].style += " troubled"
        return outermost, made

    def add_arrow(self, drawn: Map, arrow: Arrow, remarks: dict[Ref, str], room: int) -> None:
        refs = sorted(remarks, key=lambda ref: -self.bytes([ref]))
        texts = [f"{self.index.name(ref)} ({remarks[ref]})" if remarks[ref] else self.index.name(ref) for ref in refs]
        shown = len(refs) if len(refs) <= room else room - 1
        mark = "✕ " if arrow.style == "broken" else ""
        arrow.labels = [Label(mark + text, str(ref)) for text, ref in zip(texts[:shown], refs, strict=False)]
        if shown < len(refs):
            link = f"arrow-{drawn.id}-{len(drawn.arrows)}"
            arrow.labels.append(Label(f"and {len(refs) - shown:,} more", link))
            drawn.overflows[link] = f"{arrow.tail.lines[0]} → {arrow.head.lines[0]}", refs
        arrow.hint = listed(texts, 20)
        drawn.arrows.append(arrow)


def _ends(flow: _Flow) -> list[Ref]:
    return flow.sources + flow.targets


def maps(index: ReportIndex) -> list[Map]:
    """Return the graph of nodes, the map of all hosts and, where that cannot show every node, one for each host."""
    return list(_Drawer(index).maps()) if index.report.participants else []
