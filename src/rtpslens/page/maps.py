"""Hosts and processes as nested boxes, with topics as arrows, in as much detail as can still be read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct as Record

from ..common.wording import counted, listed
from ..wire import ros
from .index import Index
from .layout import Arrow, Box, arrange, flattened

MOST_BOXES = 24
MOST_ARROWS = 36
MOST_HOST_MAPS = 100
#: Of topics on one arrow: in a map with few arrows, and in the others.
FEW_ARROWS, MANY_LINES, FEW_LINES = 8, 8, 2
_STYLES = ("broken", "troubled", "ok", "unknown")


class Spot(NamedTuple):
    """What a box stands for: a host, one of its processes, or a participant of that."""

    host: str | None
    process: str | None = None
    participant: int | None = None
    depth: int = 1


class Link(NamedTuple):
    """Each of these participants writes the topic to each of those."""

    topic: int
    writers: list[int]
    readers: list[int]
    style: str
    why: str


class Map(Record):
    id: str
    title: str
    boxes: list[Box]
    arrows: list[Arrow]
    size: tuple[float, float]
    notes: list[str]


def _links(index: Index, blamed: set[int]) -> Iterator[Link]:
    """Every ROS 2 node has the common topics, which would join all boxes to all."""
    topics = index.report.topics
    has_others = any(topic.pairs and topic.name not in ros.COMMON_TOPICS for topic in topics)
    for number, topic in enumerate(topics):
        for pair in topic.pairs:
            style, why = ("ok", "") if pair.match else ("unknown", "unknown")
            if pair.match is False:
                # Partitions and domains are how people keep things apart, so only a finding makes them a fault.
                is_fault = topic.status == "failed" or {"domain", "partition"}.isdisjoint(pair.obstacles)
                style, why = "broken" if is_fault else "unknown", listed(pair.obstacles, 6)
            if style != "broken" and topic.name in ros.COMMON_TOPICS and has_others:
                continue
            writers, readers = (index.holding(side, topic) for side in (pair.writers, pair.readers))
            link = Link(number, writers, readers, style, why)
            if pair.match and topic.status == "failed" and (stage := topic.steps[-1].stage) != "match":
                yield from _by_blame(link, blamed, stage)
            else:
                yield link


def _by_blame(link: Link, blamed: set[int], stage: str) -> Iterator[Link]:
    """A failed topic can still work between bystanders."""
    writers, readers = ([n for n in side if n not in blamed] for side in (link.writers, link.readers))
    yield link._replace(writers=writers, readers=readers)
    yield Link(link.topic, sorted(blamed.intersection(link.writers)), link.readers, "troubled", stage)
    yield Link(link.topic, writers, sorted(blamed.intersection(link.readers)), "troubled", stage)


class _Drawer:
    def __init__(self, index: Index) -> None:
        blamed = {n for n in range(len(index.rows)) if index.severities.get(f"participant-{n}", "info") != "info"}
        self.index, self.links = index, list(_links(index, blamed))
        self.trouble = Counter(n for link in self.links if link.style == "broken" for n in _ends(link))
        self.trouble.update(blamed)
        self.links_of: dict[str | None, list[Link]] = defaultdict(list)
        for link in self.links:
            for host in {index.rows[n].host for n in _ends(link)}:
                self.links_of[host].append(link)
        #: The hosts that get a map of their own, and the id of that.
        self.own_maps: dict[str | None, str] = {}

    def spot(self, number: int, depth: int) -> Spot:
        row = self.index.rows[number]
        return Spot(row.host, row.process if depth > 1 else None, number if depth > 2 else None, depth)

    def depth(self, numbers: Iterable[int], room: int) -> int:
        """The finest at which these participants fit."""
        numbers = list(numbers)
        return next((depth for depth in (3, 2) if len({self.spot(n, depth) for n in numbers}) <= room), 1)

    def maps(self) -> Iterator[Map]:
        everyone, hosts = range(len(self.index.rows)), self.index.members
        depth = self.depth(everyone, MOST_BOXES)
        while depth > 1 and self.is_crowded(depth):
            depth -= 1
        depth = max(depth, 2) if len(hosts) == 1 else depth
        members = {host: [n for numbers in processes.values() for n in numbers] for host, processes in hosts.items()}
        if depth < 3 and len(hosts) > 1:
            ranked = sorted(hosts, key=lambda host: -sum(self.trouble[n] for n in members[host]))
            self.own_maps = {host: f"map-{n}" for n, host in enumerate(ranked[:MOST_HOST_MAPS], 1)}
        yield self.draw("map-0", "All hosts", self.links, everyone, lambda n: self.spot(n, depth))
        for host in filter(self.own_maps.__contains__, hosts):
            yield self.host_map(host, members[host])

    def host_map(self, host: str | None, members: list[int]) -> Map:
        depth, inside = max(self.depth(members, MOST_BOXES * 2 // 3), 2), set(members)
        links = []
        for link in self.links_of[host]:
            writers, readers = ([n for n in side if n in inside] for side in (link.writers, link.readers))
            links += [link._replace(writers=writers), link._replace(readers=readers)]
        title = self.index.host_name(host)
        return self.draw(
            self.own_maps[host], title, links, members, lambda n: self.spot(n, depth if n in inside else 1)
        )

    def is_crowded(self, depth: int) -> bool:
        pairs: set[tuple[Spot, Spot]] = set()
        for link in self.links:
            tails, heads = ({self.spot(n, depth) for n in side} for side in (link.writers, link.readers))
            pairs.update((tail, head) for tail in tails for head in heads if tail != head)
        return len(pairs) > MOST_ARROWS

    def draw(self, name: str, title: str, links: list[Link], core: Iterable[int], spot: Callable[[int], Spot]) -> Map:
        """`core` is drawn even where nothing joins it. What is in trouble is the last to be left out."""
        numbers = dict.fromkeys([*core, *(n for link in links if link.writers and link.readers for n in _ends(link))])
        spots = {n: spot(n) for n in numbers}
        trouble: Counter[Spot] = Counter()
        for n, place in spots.items():
            trouble[place] += self.trouble[n]
        ranked = sorted(trouble, key=lambda place: (not trouble[place], -place.depth, -trouble[place]))
        kept = set(ranked[:MOST_BOXES])
        boxes, leaves = self.boxes([place for place in trouble if place in kept], trouble)

        carried: dict[tuple[Spot, Spot, str], dict[int, str]] = defaultdict(dict)
        for link in filter(lambda link: link.writers and link.readers, links):
            tails, heads = (dict.fromkeys(s for n in side if (s := spots[n]) in kept) for side in link[1:3])
            for tail in tails:
                for head in heads:
                    if tail != head or link.style == "broken":
                        carried[tail, head, link.style][link.topic] = link.why
        topics = self.index.report.topics
        order = sorted(
            carried,
            key=lambda k: (_STYLES.index(k[2]), -sum(topics[n].bytes for n in carried[k]), -len(carried[k])),
        )
        room = MANY_LINES if len(order) <= FEW_ARROWS else FEW_LINES
        arrows = [self.arrow(leaves[k[0]], leaves[k[1]], k[2], carried[k], room) for k in order[:MOST_ARROWS]]
        notes = [
            f"{most} of {total:,} {what} are drawn: those in trouble first."
            for what, most, total in (("boxes", MOST_BOXES, len(ranked)), ("arrows", MOST_ARROWS, len(order)))
            if total > most
        ]
        size = arrange(boxes, arrows)
        return Map(name, title, list(flattened(boxes)), arrows[::-1], size, notes)

    def boxes(self, spots: list[Spot], trouble: Counter[Spot]) -> tuple[list[Box], dict[Spot, Box]]:
        index, hosts = self.index, list[Box]()
        made: dict[Spot, Box] = {}
        for spot in spots:
            host, process = Spot(spot.host), Spot(spot.host, spot.process, None, 2)
            processes = index.members[spot.host]
            if host not in made:
                made[host] = Box([index.host_name(spot.host)], "host", self.own_maps.get(spot.host))
                hosts.append(made[host])
            if spot.depth > 1 and process not in made:
                made[process] = Box([index.process_name(spot.process)], "process")
                made[host].boxes.append(made[process])
            if spot.participant is not None:
                lines = [index.names[spot.participant], index.rows[spot.participant].use]
                made[spot] = Box(list(filter(None, lines)), "participant", f"participant-{spot.participant}")
                made[process].boxes.append(made[spot])
            elif spot.depth > 1:
                numbers = processes[spot.process]
                made[spot].lines.append(index.names[numbers[0]] + f" +{len(numbers) - 1}" * (len(numbers) > 1))
                made[spot].link = f"participant-{numbers[0]}"
            else:
                made[spot].lines.append(counted(sum(map(len, processes.values())), "participant"))
            made[spot].style += " troubled" * bool(trouble[spot])
        return hosts, made

    def arrow(self, tail: Box, head: Box, style: str, reasons: dict[int, str], room: int) -> Arrow:
        topics = self.index.report.topics
        numbers = sorted(reasons, key=lambda n: -topics[n].bytes)
        texts = [topics[n].title + (f" ({reasons[n]})" if reasons[n] else "") for n in numbers]
        shown = len(numbers) if len(numbers) <= room else room - 1
        mark = "✕ " * (style == "broken")
        lines: list[tuple[str, str | None]] = [
            (mark + t, f"topic-{n}") for t, n in zip(texts[:shown], numbers, strict=False)
        ]
        if shown < len(numbers):
            lines.append((f"and {len(numbers) - shown:,} more", None))
        return Arrow(tail, head, lines, style, listed(texts, 20))


def _ends(link: Link) -> list[int]:
    return link.writers + link.readers


def maps(index: Index) -> list[Map]:
    """One of the whole and, where that cannot show each participant, one for each host."""
    return list(_Drawer(index).maps()) if index.rows else []
