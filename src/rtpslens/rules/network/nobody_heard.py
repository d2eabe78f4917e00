"""The capture holds the announcements of one host, and of no other.

**On the wire.** A lone process announces itself on the network for 5 s or more, or several do that exchange nothing and
only wait, or a host's participants keep announcing themselves to a peer's address. No RTPS comes from anywhere else. Or
a reader has no writer, and its participant calls only its own host, since it has no multicast and lists no peer.

**Why it matters.** The capture cannot say why. The other nodes may not run, be beyond a router that multicast does not
cross, be behind an access point or a firewall that drops it, or use a Discovery Server. If the host's own
state shows a container's network, WSL 2 or Docker Desktop, the finding says so.

**Not reported.** Several processes on one host that have work of their own and name no peer; clients of a Discovery
Server; subscribers that seem to wait for a lifecycle node of their own host.

**Severity.** Info.

**Fix.** Capture on the other host too, and give both files. If its nodes do announce themselves, list the peers.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.addresses import is_loopback
from ...model.breaks.announcements import probes, stays_on_its_host, undeliverable_peers
from ...model.breaks.base import LOCATORS, announcements
from ...model.breaks.mute_nodes import is_needed, is_own, is_stream
from ...model.contrasts.confinement import lacks_multicast
from ...model.contrasts.enclosures import enclosure_of
from ...model.contrasts.lifecycles import managed_nodes
from ...model.thresholds import STALL_TIMEOUT
from ...wire import ros
from ..advice import multicast_or_peers, setting
from ..base import Check, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    participants = system.participants
    if len(system.hosts) != 1 or any(each.uses_server or each not in system.host_of for each in participants):
        return
    host, links = system.hosts[0], system.links
    undeliverable = undeliverable_peers(system, participants[0])
    calling = [each for each in participants if undeliverable or not stays_on_its_host(system, each)]
    sent = [probe for each in calling for probe in probes(system, each)]
    own = set(host.addresses)
    peers = [
        each.address
        for each in sent
        if not each.multicast and not is_loopback(each.address) and each.address not in own
    ]
    peers += undeliverable
    is_alone = len({system.process_of.get(each, each) for each in participants}) == 1
    if not calling:
        yield from _calls_nobody(system)
    if not sent or not (peers or is_alone or _only_wait(system)):
        return
    first, last = min(probe.first for probe in sent), max(probe.last for probe in sent)
    if last.time - first.time < STALL_TIMEOUT:
        return
    groups = [f"the group {probe.address} on port {probe.port}" for probe in sent if probe.multicast]
    themselves = "themselves" if len(participants) > 1 else "itself"
    message = (
        f"{labels_of(participants)} on {host.label} announced {themselves} to {listed([*groups, *peers], 4)} for"
        f" {duration(last.time - first.time)}, and no participant of another host was heard."
    )
    for peer in list(dict.fromkeys(peers))[:4]:
        if peer in links.unanswered_arp:
            message += f" {peer} does not answer ARP."
        elif errors := links.icmp_errors.get(peer):
            message += f" ICMP from {errors[0].reporter} says of {peer}: {errors[0].reason}."
    if groups and any(links.multicast_ttl(address) == 1 for address in own):
        message += " Its multicast has a TTL of 1, so it crosses no router."
    fix = (
        "Check that the other nodes run, in the same domain and with no Discovery Server. Capture on their host too,"
        " and give both files."
    )
    if peers:
        fix += " Check the listed addresses, and that a firewall there lets the DDS ports in."
    else:
        fix += " If they do run, multicast does not pass: a router, a VPN, a container's network or Wi-Fi may drop it."
        fix += f" Then list the peers{setting('peers', participants)}. A container needs `--net=host`."
        fix += " WSL 2 is behind a NAT unless it has `networkingMode=mirrored`."
    if enclosure := enclosure_of(system, participants[0]):
        message += f" {enclosure.sentence} A NAT lets in neither multicast nor the answers to an inner address."
        fix = f"{enclosure.fix} Also check that the other nodes run, in the same domain."
    frames = [
        Evidence(first.frame, "the first announcement", "ip.dst ipv6.dst"),
        Evidence(last.frame, "the last announcement", "silence"),
    ]
    yield Problem("info", participants, frames, message, fix, start=first.time)


def _only_wait(system: System) -> bool:
    """Whether a ROS 2 host has only commands and subscribers, so that what they look for must be elsewhere."""
    if all(participant.is_tool for participant in system.participants):
        return True
    own = [each for each in system.endpoints if is_own(each)]
    sides = [system.topics[each.topic or ""] for each in own]
    if any(each.samples or (each.kind == "writer" and is_stream(each)) for each in own) or any(map(all, sides)):
        return False
    has_calls = any(service.clients and service.servers for service in system.ros.services if not service.is_stock)
    local = {reader for node in managed_nodes(system) for reader in node.awaited_by}
    return any(each.kind == "reader" and is_needed(each) and each not in local for each in own) and not has_calls


def _calls_nobody(system: System) -> Iterator[Problem]:
    waiting = (
        reader
        for topic in system.paths.topics
        if not (topic.writers or ros.is_stock(topic.name))
        for reader in topic.readers
        if reader.last.time - reader.seen.time >= STALL_TIMEOUT
    )
    for reader in waiting:
        if reason := lacks_multicast(system, participant := reader.participant):
            message = f"{reader.owner} waits for {reader.topic_name}, and announces itself only to its own host."
            fix = f"If the writer runs on another host, {multicast_or_peers([participant])}."
            frames = [*announcements([participant], LOCATORS), *announcements([reader])]
            yield Problem("info", [participant], frames, f"{message} {reason}", fix, start=participant.seen.time)
            return


RULE = Check("nobody-heard", __doc__, check)
