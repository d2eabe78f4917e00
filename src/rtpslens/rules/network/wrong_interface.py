"""A participant uses another interface than the one on which its peers are heard.

**On the wire.** In a capture of all the interfaces of its host, its announcements leave by one interface, such as
`docker0`. Those of other hosts in its domain come in on another, and there is no contact. Or two participants of one
host never meet, and announce different addresses of it, such as that of `lo` and that of a network interface.

**Why it matters.** Cyclone DDS uses one interface, and picks it itself unless it is told. The nodes then work on their
own machine and see no other.

**Not reported.** A participant that has peers on another machine through the interface that it uses.

**Severity.** Warning.

**Fix.** Name the interface on which the peers are. If it is the daemon of the `ros2` command that uses another, run
`ros2 daemon stop`: the daemon keeps the settings of the shell that first started it.
"""

from collections.abc import Iterator, Sequence

from ...common.wording import listed
from ...model import Participant, System
from ...model.basics.addresses import is_container, is_loopback
from ...model.breaks.base import LOCATORS, Break, announcements
from ...model.breaks.strangers import cannot_talk
from ...model.contrasts.interfaces import on_wrong_interface
from ...model.contrasts.locators import announced_addresses
from ...model.coverage.links import sources_of
from ..advice import setting
from ..base import Cause, Problem, is_singular, labels_of

STALE_DAEMON = (
    "Run `ros2 daemon stop`, and then the command again in a shell with the nodes' settings: the daemon keeps the"
    " settings that it started with."
)


def check(system: System) -> Iterator[Problem]:
    for pair, own_address in on_wrong_interface(system):
        used, heard = sorted(sources_of(pair.a)), sorted(sources_of(pair.b))
        message = (
            f"{_use(pair.here)} only the interface with {listed(used)}. {labels_of(pair.there)}"
            f" {'is' if is_singular(pair.there) else 'are'} heard from"
            f" {listed(heard)} on another interface of that host, where it does not listen, so they never meet."
        )
        wanted = f"with {own_address}" if own_address else f"on the network of {heard[0]}"
        fix = f"Make it use the interface {wanted}{setting('interface', pair.here)}."
        if all(map(is_container, heard)):
            fix = "Run the container on the host's network. Or make the host's nodes also use the interface"
            fix += f" {wanted}{setting('interface', pair.here)}."
        yield Problem(
            "warning",
            pair.here,
            announcements([pair.a, pair.b], LOCATORS),
            message,
            _fix(fix, pair.here),
            list(filter(None, map(system.links.describe, (used[0], heard[0])))),
            start=pair.since,
            culprits=pair.here,
            peers=pair.there,
        )
    for at in system.breaks:
        if at.kind == "never-met" and not at.doubt and not system.remote(at.detail.a, at.detail.b):
            here, there = (announced_addresses(each) for each in (at.detail.a, at.detail.b))
            if here and there and set(here).isdisjoint(there) and not cannot_talk(at.detail.a, at.detail.b):
                yield _within_a_host(system, at)


def _use(participants: Sequence[Participant]) -> str:
    return f"{labels_of(participants)} {'uses' if is_singular(participants) else 'use'}"


def _fix(usual: str, *sides: Sequence[Participant]) -> str:
    """If one side is only the daemon of the `ros2` command, a new setting alone does not reach it."""
    return f"{usual} {STALE_DAEMON}" if any(all(map(_is_daemon, side)) for side in sides) else usual


def _is_daemon(participant: Participant) -> bool:
    return any(node.startswith("/_ros2cli_daemon") for node in participant.nodes)


def _interface_of(participant: Participant) -> str:
    addresses = announced_addresses(participant)
    return f"the {'loopback ' * all(map(is_loopback, addresses))}interface with {listed(addresses)}"


def _within_a_host(system: System, at: Break) -> Problem:
    pair = at.detail
    both = [*pair.here, *pair.there]
    message = (
        f"On {system.place_of(pair.a)}, {_use(pair.here)} only {_interface_of(pair.a)}, and"
        f" {labels_of(pair.there)} only {_interface_of(pair.b)}, so they never meet."
    )
    fix = f"Give both the same interface{setting('interface', both)}, and the same setting for multicast."
    frames = announcements([pair.a, pair.b], LOCATORS)
    return Problem("warning", both, frames, message, _fix(fix, pair.here, pair.there), start=at.start, breaks=[at])


RULE = Cause("wrong-interface", __doc__, check, ("never-met",))
