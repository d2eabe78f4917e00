"""Discovery that goes unanswered. `unreachable-locator` and `one-way-discovery` share it, and differ on the cause."""

from collections.abc import Iterator
from typing import NamedTuple

from ... import scan
from ...model import Moment, Participant, System
from ...model.addresses import is_loopback
from ...model.host_evidence import host_evidence_of
from ...model.participants import SECOND
from ...wire import entities

#: A peer answers within milliseconds, and every vendor repeats its call at least three times in this long.
ANSWER_TIMEOUT = 5 * SECOND // 2
LEAST_CALLS = 3
#: One that hears others from the same host may only be busy, as all are when a large system starts.
BUSY_ANSWER_TIMEOUT = 15 * SECOND


class Call(NamedTuple):
    """`caller` has heard `silent`, and keeps addressing it. `silent` lives on, and never names `caller`."""

    caller: Participant
    silent: Participant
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
            asking = [flow for flow in flows if flow.writer_state.entity in entities.SEDP_WRITERS]
            if (
                sum(flow.count if isinstance(flow, scan.ReaderProxy) else flow.heartbeats for flow in asking)
                < LEAST_CALLS
            ):
                continue
            first, last = (
                min(Moment(f.first, f.first_frame) for f in asking),
                max(Moment(f.last, f.last_frame) for f in asking),
            )
            selective = any(system.host_of.get(other) is system.host_of[caller] for other in contacts.named[silent])
            waited = system.window.between(first.time, min(last.time + ANSWER_TIMEOUT, silent.last.time))
            enough = (
                waited >= (BUSY_ANSWER_TIMEOUT if selective else ANSWER_TIMEOUT) and last.time - first.time >= SECOND
            )
            if enough and not contacts.has_answered(caller, silent):
                yield Call(caller, silent, [first.frame, last.frame, silent.last.frame], selective)


def wrong_address(participant: Participant) -> str | None:
    """What is wrong with the addresses that it announces, as seen from another host."""
    evidence, announced = host_evidence_of(participant), [ip for locator in participant.locators if (ip := locator.ip)]
    if announced and all(map(is_loopback, announced)):
        return "announces only a loopback address"
    if evidence.is_translated:
        return (
            f"announces {', '.join(sorted(evidence.listed))}, but its packets"
            f" come from {', '.join(sorted(evidence.sources))}"
        )
    return None


def doubt(system: System, call: Call) -> str | None:
    """Why the answer may have been sent all the same."""
    if system.flow_tracker.cut or call.silent.is_secured or call.caller.is_secured:
        return "the capture cannot read all that they sent"
    if not system.coverage.path(call.silent, call.caller):
        return f"the capture shows no unicast of any kind from {system.place_of(call.silent)} to the caller"
    return None
