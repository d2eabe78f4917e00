"""The table of topics, and the walk along each chosen topic's paths."""

from collections import defaultdict
from itertools import accumulate

from rich.text import Text

from ...common.units import size
from ...common.wording import listed
from ...wire import ros
from ..lines import fact_line, status_text, styled
from ..view import facts, phrases
from ..view.index import Ref
from .layout import Column, Layout, Section

#: What the writers and the readers are called, in plain DDS and in ROS 2, and those of a service's requests.
_SIDES = {False: ("Writers", "Readers"), True: ("Publishers", "Subscribers")}
_SIDES_OF_SERVICE = ("Clients", "Servers")
_MOST_OWNERS = 8
_DDS_COLUMNS = (
    Column("topic", "magenta"),
    Column("type", "dim", dropped=5),
    Column("w/r"),
    Column("status"),
    Column("samples", is_number=True),
    Column("rate", is_number=True),
    Column("longest gap", is_number=True, dropped=2),
    Column("bandwidth", is_number=True, dropped=3),
    Column("size", is_number=True, dropped=4),
    Column("lost", is_number=True),
    Column("resent", is_number=True),
    Column("held up", is_number=True, dropped=1),
)
_ROS_COLUMNS = (
    Column("topic", "magenta", least=24),
    Column("from", least=16),
    Column("to", least=16),
    Column("rate", is_number=True),
    Column("longest gap", is_number=True, dropped=1),
    Column("bandwidth", is_number=True, dropped=2),
    Column("status"),
)


def dds_table(layout: Layout, room: int) -> Section:
    index, topics = layout.index, layout.index.report.topics
    refs = index.topics
    if not (layout.verbose or layout.selection):  # half of a service that nobody calls
        refs = [ref for ref in refs if not ros.is_service(topics[ref.number].name) or topics[ref.number].pairs]
        layout.has_left_out |= len(refs) < len(index.topics)
    rows: list[list[str | Text]] = []
    for ref in layout.first(refs, room):
        topic = topics[ref.number]
        rows.append(
            [
                index.distinct_name(ref),
                phrases.types(topic),
                f"{len(topic.writers)}/{len(topic.readers)}",
                status_text(topic.status),
                f"{topic.samples:,}",
                phrases.rate(topic.rate),
                phrases.longest_gap(topic),
                phrases.bandwidth(topic.bandwidth),
                size(topic.sample_size) if topic.sample_size else "",
                phrases.count(topic.lost),
                phrases.count(topic.resends),
                phrases.seconds(topic.held_up.max or None) if topic.held_up else "",
            ]
        )
    return layout.table(_DDS_COLUMNS, rows) + layout.more(len(index.topics), len(rows), "topic")


def names(layout: Layout, refs: list[Ref]) -> str:
    """Name as many nodes as fit a cell, with the tools last, and count the rest."""
    index = layout.index
    unique = list(dict.fromkeys(map(index.owner_name, sorted(refs, key=index.is_stock))))
    widths = accumulate(len(name) + 2 for name in unique)
    shown = max(sum(width <= layout.console.width // 4 for width in widths), 1)
    return ", ".join(unique[:shown]) + (f" +{len(unique) - shown}" if unique[shown:] else "")


def ros_table(layout: Layout, room: int) -> Section:
    """Show who sends to whom. Topics in trouble come first, and then those that carry data."""
    index, topics = layout.index, layout.index.report.topics
    refs, rows = layout.wanted(index.topics), list[list[str | Text]]()
    refs.sort(key=lambda ref: not index.is_troubled(ref) and index.severity(ref) in (None, "info"))
    for ref in layout.first(refs, room):
        topic = topics[ref.number]
        sides = (names(layout, side) for side in index.ends(ref))
        measures = phrases.rate(topic.rate), phrases.longest_gap(topic), phrases.bandwidth(topic.bandwidth)
        rows.append([index.distinct_name(ref), *sides, *measures, status_text(topic.status)])
    return layout.table(_ROS_COLUMNS, rows) + layout.more(len(refs), len(rows), "topic")


def topic_info(layout: Layout) -> Section:
    """Show the type of each topic that was asked for, and the QoS of each side, as `ros2 topic info -v` would."""
    index, lines = layout.index, list[Text]()
    for ref in layout.wanted([*index.topics, *index.services]) if layout.selection.topics else []:
        endpoints = [index.report.endpoints[number] for number in index.endpoints_of[ref]]
        if ref.kind == "topic":
            types, headings = phrases.types(index.report.topics[ref.number]), _SIDES[index.is_ros]
        else:
            types, headings = index.report.services[ref.number].type or "", _SIDES_OF_SERVICE
        lines += layout.hanging(styled((index.distinct_name(ref), "bold magenta"), f"  {types}"))
        has_several_types = ref.kind == "topic" and len(index.report.topics[ref.number].types) > 1
        for kind, heading in zip(("writer", "reader"), headings, strict=True):
            owners_by_qos = defaultdict(list)
            for number, row in zip(index.endpoints_of[ref], endpoints, strict=True):
                if row.kind == kind and (ref.kind == "topic" or ros.is_request(row.topic)):
                    own_type = [row.ros_type or row.type or "type not known"] if has_several_types else []
                    qos = ", ".join([*own_type, *(phrases.policies(row) or ["QoS not known"])])
                    owners_by_qos[qos].append(index.owners[number])
            start = styled(f"  {heading}:".ljust(len(max(headings, key=len)) + 4))
            if not owners_by_qos:
                lines.append(start + styled(("none in the capture", "dim")))
            for qos, owners in owners_by_qos.items():
                who = listed(map(index.distinct_owner_name, owners), _MOST_OWNERS)
                lines += layout.beside(start, styled(who, "  ", (qos, "dim")))
                start = Text(" " * start.cell_len)
    return lines


def walks(layout: Layout) -> Section:
    """Follow each topic that was asked for from discovery to delivery, and list each service's latest calls.

    Of a ROS 2 node's topics, and of those that a service is made of, only the ones in trouble are followed.
    """
    index, lines = layout.index, []
    if not layout.selection:
        return []
    asked = layout.wanted([*index.topics, *index.services]) if layout.selection.topics or not index.is_ros else []
    for ref in dict.fromkeys([*asked, *filter(index.is_troubled, index.every("topic"))]):
        if ref.kind == "topic":
            topic = index.report.topics[ref.number]
            about = [*facts.walk(index, ref), *(fact for fact in facts.measures(topic) if fact.text)]
        else:
            about = [fact for fact in facts.fact_sheet(index, ref) if not fact.refs]
        lines.append(styled((index.distinct_name(ref), "bold magenta")))
        lines += [line for fact in about for line in layout.wrapped(fact_line(fact), 2)]
    return lines
