"""The one definition of a process restart: a process has ended, and the same program has started again on its host."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise

from ...wire import ros
from ..basics.participants import Participant
from ..system import System

#: How many earlier processes of one program are tried as the one that a new process replaces.
_LOOK_BACK = 64


def has_ended(system: System, participant: Participant) -> bool:
    """Whether a participant is gone, even if its lease has not run out.

    It is gone once it is disposed, once two of its announcements are missing, or once a later process on its host
    uses its port.
    """
    if participant.state in ("disposed", "expired"):
        return True
    missed = 2 * participant.period
    if system.window.silence(participant) > missed and system.would_be_heard(
        participant, participant.last.time + missed
    ):
        return True
    process = system.process_of.get(participant, participant)
    return any(
        participant.precedes(holder)
        and system.process_of.get(holder, holder) is not process
        and not system.remote(participant, holder)
        for locator in participant.locators
        if locator.ip
        for holder in system.contacts.listeners[locator.ip, locator.socket_port][-2:]
    )


def _endpoints(participant: Participant) -> frozenset[tuple[str, str | None]]:
    return frozenset(
        (endpoint.kind, endpoint.topic)
        for endpoint in participant.endpoints.values()
        if endpoint.topic and endpoint.topic not in ros.COMMON_TOPICS
    )


def _replaces(system: System, new: Participant, old: Participant) -> bool:
    """Whether `new` took the place of `old`, which has ended and ran the same program."""
    process, successor = system.process_of.get(old), system.process_of.get(new)
    if old.prefix == new.prefix or (process is None and old.vendor_id != new.vendor_id):
        return False
    start = successor.participants[0] if successor else new
    if not all(participant.precedes(start) for participant in reversed(process.participants if process else [old])):
        return False
    # Tools and tests end cleanly all the time, so after a disposal only the very same endpoints make it a restart.
    return not old.disposed or (process is not None and bool(_endpoints(old)) and _endpoints(old) == _endpoints(new))


def restart_chains(system: System) -> list[list[Participant]]:
    """Return the participants that took each other's place, oldest first in each chain.

    A program is known by its ROS 2 nodes, else by its participant's name, else by its endpoints.
    """
    programs: dict[Hashable, list[Participant]] = defaultdict(list)
    for host in system.hosts:
        for participant in host.participants:
            identity = tuple(participant.nodes) or participant.own_name or _endpoints(participant)
            if identity and not participant.is_tool:
                programs[host, participant.domain, identity].append(participant)
    chains: list[list[Participant]] = []
    for participants in programs.values():
        ended: list[list[Participant]] = []
        for participant in participants:
            recent = reversed(range(len(ended))[-_LOOK_BACK:])
            found = next((at for at in recent if _replaces(system, participant, ended[at][-1])), None)
            chain = [] if found is None else ended.pop(found)
            chain.append(participant)
            if len(chain) == 2:
                chains.append(chain)
            if participant is not participants[-1] and has_ended(system, participant):
                ended.append(chain)
    return chains


def predecessors(system: System) -> dict[Participant, Participant]:
    """Return, for each participant of a restarted process, the participant whose place it took."""
    return {new: old for chain in restart_chains(system) for old, new in pairwise(chain)}
