"""A node waits for a topic that nobody publishes.

**On the wire.** A subscription exists for 5 s or more, its domain has no publisher of that topic at any time, and the
capture holds every writer's announcement, or all that a Discovery Server has told that node. Something also shows that
the subscription is needed: it is for a sensor's topic, it is latched or best effort, a `ros2` command has made it,
nothing else flows to or from its node, or the same topic is published in another namespace, where nobody reads it.
The finding lists the topics of that type that do exist. All the nodes that wait for a topic are in one finding.
Packets cannot show whether a node can do without it.

**Why it matters.** ROS 2 gives no error. The node waits for ever, and so do the nodes that wait for its outputs.

**Not reported.** Other subscriptions without a publisher, of which healthy systems have many. A topic that
`topic-name-mismatch`, `domain-mismatch` or `no-clock` explains. The commands or the odometry that a silent driver
takes, since its images and scans are not made from those: that is `publisher-silent`.

**Severity.** Warning if the topic is a camera's or a lidar's, and the node has received nothing and sent its own
readers nothing for 10 s. Otherwise info.

**Fix.** Start the publisher, or remap the subscription to the name that is published. A plain DDS program has no
remapping: change the name in one of the two programs. If the publisher runs on a host that the capture does not show,
discovery does not reach that host: capture there too.
"""

from collections import defaultdict
from collections.abc import Iterator
from shlex import quote

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.announcements import stays_on_its_host
from ...model.breaks.base import Break, announcements
from ...model.breaks.mute_nodes import (
    endpoints,
    endpoints_beside,
    is_awaited,
    is_command,
    is_needed,
    is_own,
    is_stream,
    is_view,
    may_feed,
)
from ...model.contrasts.servers import knows_writers_for
from ...model.paths.topics import Topic
from ...model.thresholds import NODE_START, STALL_TIMEOUT
from ...wire import ros
from ..base import Cause, Problem, Severity
from .logged import complaints_of, log_evidence, quoted

#: Other topics of the same type are looked for, for this many findings.
MOST_SUGGESTIONS = 20
#: A node with more unused subscriptions offers them to whoever wants them, as a bridge does, whatever their QoS.
MOST_AWAITED = 3


def check(system: System) -> Iterator[Problem]:
    if not (lone := list(_lone_readers(system))):
        return
    explained = {party for at in system.breaks if at.stage == "match" for party in at.receivers}
    mute = {writer: at for at in system.breaks if at.kind == "mute" for writer in at.senders}
    published = _published(system, {reader.type for reader in lone})
    unread = {_short_name(topic.writers[0]) for same in published.values() for topic in same if not topic.readers}
    nodes = grouped((each for each in lone if each not in explained), lambda each: (each.participant, each.node))
    waiting: list[Endpoint] = []
    starved: dict[Endpoint, Break] = {}
    for readers in nodes:
        beside = list(endpoints_beside(readers[0]))
        is_inert = readers[0].node is not None and all(_is_idle(system, each) for each in beside)
        at = next((mute[each] for each in beside if each in mute), None)
        meant = [each for each in readers if _short_name(each) in unread]
        needed = _needed(readers, meant, at, is_inert)
        waiting += needed
        # Of other inputs it is less sure that the node waits for them, so `publisher-silent` tells of the node too.
        if at and (sure := [each for each in needed if is_view(each) or is_command(each) or each in meant]):
            starved.update(dict.fromkeys(sure if is_inert or any(map(is_view, sure)) else (), at))
    topics = grouped(waiting, lambda each: (each.participant.domain, each.topic))
    alike = grouped(topics, lambda same: frozenset((each.participant, each.node) for each in same))
    for number, group in enumerate(alike):
        readers = [reader for same in group for reader in same]
        others = _alternatives(readers[0], published[readers[0].type]) if number < MOST_SUGGESTIONS else []
        yield _problem(system, readers, starved, others)


def _needed(readers: list[Endpoint], meant: list[Endpoint], mute: Break | None, is_inert: bool) -> list[Endpoint]:
    """Return those of a node's subscriptions without a publisher for which something shows that they are needed."""
    is_driver = False
    if mute and is_awaited(mute):
        is_driver = any(map(is_command, readers))
        readers = [each for each in readers if each in meant or may_feed(each, endpoints(mute.senders))]
    needed = [each for each in readers if is_needed(each) or each in meant]
    if len(needed) > MOST_AWAITED:
        needed = [each for each in needed if each.is_reliable or is_stream(each) or each in meant]
    return needed or (readers if is_inert and not is_driver else [])


def _lone_readers(system: System) -> Iterator[Endpoint]:
    for name, (writers, readers) in system.topics.items():
        if writers or name in (ros.CLOCK_TOPIC, ros.STATIC_TF_TOPIC) or not is_own(readers[0]):
            continue
        for reader in readers:
            has_waited = reader.last.time - reader.seen.time >= STALL_TIMEOUT
            if has_waited and knows_writers_for(system, reader):
                yield reader


def _published(system: System, types: set[str | None]) -> dict[str | None, list[Topic]]:
    found = defaultdict(list)
    for topic in system.paths.topics:
        if topic.writers and topic.writers[0].type in types:
            found[topic.writers[0].type].append(topic)
    return found


def _short_name(endpoint: Endpoint) -> tuple[str | None, str]:
    """Return an endpoint's type, and its topic's name without the namespace."""
    return endpoint.type, (endpoint.topic or "").rpartition("/")[2]


def _is_idle(system: System, endpoint: Endpoint) -> bool:
    """Whether the capture shows that nothing but ROS 2's own housekeeping passes an endpoint."""
    paths = system.paths.of(endpoint) if endpoint.topic and not ros.is_stock(endpoint.topic) else ()
    return all(path.status == "idle" for path in paths)


def _alternatives(reader: Endpoint, topics: list[Topic]) -> list[Endpoint]:
    """Return other nodes' writers that the reader may have been meant for, the likeliest first.

    Two topics of a general type, such as a string, have something in common only if their names end alike.
    """
    ranked = [
        ((not is_namesake, bool(topic.readers)), writer)
        for topic in topics
        if (writer := topic.writers[0]).owner != reader.owner and writer.participant.domain == reader.participant.domain
        if (is_namesake := _short_name(writer) == _short_name(reader)) or not (reader.type or "").startswith("std_msgs")
    ]
    return [writer for _, writer in sorted(ranked, key=lambda each: each[0])]


def _renaming(it: str, readers: list[Endpoint], others: list[Endpoint]) -> str:
    """Advise another name for a subscription. A plain DDS program has no remapping, so its names must be changed."""
    first = readers[0]
    if not first.participant.is_ros:
        return "If two of these names stand for one topic, use one name in both programs, whose versions may differ."
    remapping = quote(f"{first.topic_name}:={others[0].topic_name}")
    return f"If {it} should read {others[0].topic_name}, start it with `--ros-args -r {remapping}`."


def _problem(
    system: System, readers: list[Endpoint], starved: dict[Endpoint, Break], others: list[Endpoint]
) -> Problem:
    first = readers[0]
    names = listed(dict.fromkeys(each.topic_name or "" for each in readers))
    owners = list(dict.fromkeys(each.owner for each in readers))
    mute = {starved[each]: each.owner for each in readers if each in starved}
    verb, it = ("subscribes", "it") if len(owners) == 1 else ("subscribe", "one of them")
    who, elsewhere = "nobody", "If it runs on a host that is not listed, capture there too."
    if first.participant.uses_server:
        who, elsewhere = "no client of the Discovery Server", "If it runs, give it the same ROS_DISCOVERY_SERVER."
    elif all(stays_on_its_host(system, each.participant) for each in readers):
        who, elsewhere = "nobody on that host", f"{first.owner} does not look for publishers on other hosts."
    message = f"{listed(owners)} {verb} to {names}, which {who} publishes."
    fix = f"If {it} needs that topic, start the publisher. {elsewhere}"
    details = []
    if mute:
        at, owner = next(iter(mute.items()))
        message += f" {at.text}" if len(owners) == 1 else f" {owner} {at.text.removeprefix('It ')}"
        if len(mute) > 1:
            message += f" The same is true of {listed(list(mute.values())[1:])}."
        fix += f" If {owner} can do without it, read its log and check its device: it should publish."
        details = [
            f"Still possible: it waits for {names}.",
            "Still possible: that input is optional, and its device or its parameters keep it from publishing.",
        ]
    if others:
        offers = listed(f"{writer.owner} publishes {writer.topic_name}" for writer in others)
        message += f" {offers}, which has the type of {first.topic_name}."
        fix = f"{_renaming(it, readers, others)} {fix}"
    logs = complaints_of(system, first)
    frames = [*announcements([*readers[:3], *others[:1]]), *log_evidence(logs)]
    is_stuck = any(is_view(each) and each in starved and starved[each].detail >= NODE_START for each in readers)
    severity: Severity = "warning" if is_stuck else "info"
    details += [quoted(system, log) for log in logs]
    return Problem(severity, readers, frames, message, fix, details, first.seen.time, breaks=list(mute))


RULE = Cause("no-publisher", __doc__, check, ("mute",))
