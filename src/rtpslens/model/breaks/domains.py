"""Finds participants that a setting keeps apart: their domain, or the use of a Discovery Server."""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...wire import ros
from ..basics.participants import Endpoint, Participant, concurrent
from ..matching.pairings import Pairing
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT
from .base import Break, announcements
from .strangers import have_talked, strangers


def divided_topics(system: Observations) -> Iterator[Break]:
    for pairings in system.pairings.values():
        for pairing in pairings:
            if (
                is_divided(system, pairing)
                and pairing.writers[0].participant.domain != pairing.readers[0].participant.domain
            ):
                met = concurrent([*pairing.writers, *pairing.readers], lambda endpoint: endpoint.kind)
                writers, readers = ([each for each in met if each.kind == kind] for kind in ("writer", "reader"))
                if met and would_show_a_writer(system, writers[0], readers[0]):
                    sides = writers[0], readers[0]
                    text, since = "They are in different domains.", max(side.seen.time for side in sides)
                    yield Break("mismatch", "failed", writers, readers, text, since, None, announcements(sides))


def is_divided(system: Observations, pairing: Pairing) -> bool:
    """Whether different domains split this topic.

    Topics such as `/rosout` are in every domain, and a process that is in both domains is a bridge, so neither
    counts.
    """
    writer, reader = pairing.writers[0], pairing.readers[0]
    if pairing.obstacles != ("domain",) or reader.topic in ros.COMMON_TOPICS:
        return False
    return not system.one_process(writer.participant, reader.participant)


def would_show_a_writer(system: Observations, writer: Endpoint, reader: Endpoint) -> bool:
    """A domain or a partition keeps this reader from this writer.

    Return whether the capture would show another writer for it.
    """
    waited = min(reader.last, writer.last).time - max(reader.seen, writer.seen).time
    return waited > 0 and system.coverage.knows_all_for("writer", reader.participant)


def lone_commands(system: Observations) -> Iterator[Break]:
    """A daemon of the `ros2` command lingers for hours, so it takes a command itself to show that a user waits.

    Its receivers are the nodes of the other domains.
    """
    plain = [each for each in system.participants if each.domain is not None and not each.uses_server]
    domains = grouped(plain, lambda each: each.domain)
    for same in domains if len(domains) > 1 else ():
        if not all(each.is_tool for each in same):
            continue
        commands = [each for each in same if each.nodes and not any("_daemon" in node for node in each.nodes)]
        if nodes := [each for each in plain if commands and not each.is_tool and each.together(commands[0])]:
            text = f"{commands[0].label} finds no node in domain {commands[0].domain}."
            yield Break(
                "alone", None, same, nodes, text, commands[0].seen.time, None, announcements([*commands, nodes[0]])
            )


def across_discovery_modes(system: Observations) -> Iterator[Break]:
    """Two systems can share a network, so it takes a topic that only the other side could serve."""
    if not any(participant.uses_server for participant in system.participants):
        return
    plain: dict[Participant, None] = {}
    clients: dict[Participant, None] = {}
    shared = []
    for name, (writers, readers) in system.topics.items():
        modes = {writer.participant.uses_server for writer in writers}
        if len(modes) != 1 or name in ros.COMMON_TOPICS or not all(each.participant.data for each in writers):
            continue
        for reader in readers:
            one, other = writers[0].participant, reader.participant
            pair = strangers([one], [other])
            is_across = other.data and other.uses_server not in modes and one.domain == other.domain
            if is_across and pair.overlap >= ANSWER_TIMEOUT and not have_talked(system, pair):
                shared.append(reader)
                for each in (one, other):
                    (clients if each.uses_server else plain)[each] = None
    if shared:
        pair = strangers(list(plain), list(clients))
        text = f"They have the two ends of {listed(reader.topic_name or '' for reader in shared)}."
        evidence = announcements([pair.a, pair.b])
        yield Break("other-discovery", "failed", pair.here, pair.there, text, pair.since, None, evidence)
