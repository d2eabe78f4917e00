"""What a healthy system never does, near a break. A clue is shown even where no rule can explain it."""

from collections.abc import Iterator

from ...common.wording import counted
from ..basics.participants import Endpoint, Evidence
from ..breaks.base import Break, participant_of
from ..system import System
from ..thresholds import LEAST_REPEATS
from .arrivals import unproved_drops

MOST_CLUES = 3


def clues(system: System, at: Break) -> list[Evidence]:
    return list(dict.fromkeys(_clues(system, at)))[:MOST_CLUES]


def _clues(system: System, at: Break) -> Iterator[Evidence]:
    links = system.links
    yield from unproved_drops(system, at)
    for party in (*at.senders[:1], *at.receivers[:1]):
        participant = participant_of(party)
        for address in sorted({locator.ip for locator in participant.locators if locator.ip}):
            if address in links.vain_arp:
                yield Evidence(
                    links.unanswered_arp[address].frame, f"ARP asks for {address} in vain", "arp.dst.proto_ipv4 pdst"
                )
            for error in links.icmp_errors.get(address, ()):
                if error.times > 1 and error.last >= at.start and participant.seen < error.first < participant.last:
                    text = f"{error.reporter} says by ICMP of {address}, port {error.port}: {error.reason}"
                    yield Evidence(error.first.frame, text)
        state = party.writer_state if isinstance(party, Endpoint) else None
        if state and state.incomplete_datagrams >= LEAST_REPEATS and not at.kind.startswith("incomplete"):
            text = f"{counted(state.incomplete_datagrams, 'datagram')} of the writer's lack IP fragments"
            yield Evidence(state.incomplete_datagram_frame, text)
