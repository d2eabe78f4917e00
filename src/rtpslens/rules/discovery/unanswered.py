"""Discovery that goes unanswered. `unreachable-locator` and `one-way-discovery` share it, and differ on the cause."""

from collections.abc import Iterator
from typing import NamedTuple

from ... import scan
from ...model import Life, Moment, System
from ...model.addresses import is_loopback
from ...model.host_evidence import trace_of
from ...model.participants import SECOND
from ...wire import entities

#: A peer answers within milliseconds, and every vendor repeats its call at least three times in this long.
PATIENCE = 5 * SECOND // 2
LEAST_CALLS = 3
#: One that hears others from the same host may only be busy, as all are when a large system starts.
BUSY_PATIENCE = 15 * SECOND


class Call(NamedTuple):
    """`caller` has heard `silent`, and keeps addressing it. `silent` lives on, and never names `caller`."""

    caller: Life
    silent: Life
    frames: list[int]
    selective: bool
    """It does hear others on the caller's host, so no firewall shuts that host out."""


def calls(system: System) -> Iterator[Call]:
    contacts = system.contacts
    for caller, named in list(contacts.named.items()):
        for silent, flows in named.items():
            if caller in contacts.named[silent] or not system.remote(caller, silent) or not silent.heard_directly:
                continue
            if caller.uses_server or silent.uses_server or contacts.has_heard(silent, caller):
                continue
            asking = [flow for flow in flows if flow.stream.entity in entities.SEDP_WRITERS]
            if sum(flow.count if isinstance(flow, scan.Link) else flow.heartbeats for flow in asking) < LEAST_CALLS:
                continue
            first, last = (
                min(Moment(f.first, f.first_frame) for f in asking),
                max(Moment(f.last, f.last_frame) for f in asking),
            )
            selective = any(system.host_of.get(other) is system.host_of[caller] for other in contacts.named[silent])
            waited = system.watch.between(first.time, min(last.time + PATIENCE, silent.last.time))
            enough = waited >= (BUSY_PATIENCE if selective else PATIENCE) and last.time - first.time >= SECOND
            if enough and not contacts.has_answered(caller, silent):
                yield Call(caller, silent, [first.frame, last.frame, silent.last.frame], selective)


def wrong_address(life: Life) -> str | None:
    """What is wrong with the addresses that it announces, as seen from another host."""
    trace, announced = trace_of(life), [ip for locator in life.locators if (ip := locator.ip)]
    if announced and all(map(is_loopback, announced)):
        return "announces only a loopback address"
    if trace.is_translated:
        return (
            f"announces {', '.join(sorted(trace.listed))}, but its packets come from {', '.join(sorted(trace.sources))}"
        )
    return None


def doubt(system: System, call: Call) -> str | None:
    """Why the answer may have been sent all the same."""
    if system.ledger.cut or call.silent.is_secured or call.caller.is_secured:
        return "the capture cannot read all that they sent"
    if not system.sight.path(call.silent, call.caller):
        return f"the capture shows no unicast of any kind from {system.place_of(call.silent)} to the caller"
    return None
