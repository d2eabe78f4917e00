"""Asks for a watch, which runs for days: everyone at the start, and later only those that have an unnamed endpoint."""

import time
from collections.abc import Callable, Iterator, Set
from contextlib import suppress

from .. import scan
from ..capture import Timeline
from ..capture.sources import Chunks
from ..errors import InputError
from ..model import Participant, Tracker
from ..wire import PortMapping
from .addresses import HostNetwork
from .asker import Asker

#: How often it looks for unnamed endpoints, between two rounds of asking.
RESTING_SECONDS = 0.25


class StandingAsker(Asker):
    """`unnamed` gives the GUIDs of the endpoints whose traffic the watch cannot name. Each is asked for only once."""

    def __init__(
        self,
        mapping: PortMapping,
        network: HostNetwork,
        say: Callable[[str], None],
        calls_nodes: bool,
        unnamed: Callable[[], Set[bytes]],
    ) -> None:
        super().__init__(mapping, network, say, calls_nodes)
        self._unnamed = unnamed
        self._tried: Set[bytes] = frozenset()
        self._only: set[bytes] | None = None
        """The prefixes that this round is for, or None in the first round."""

    def _ask(self) -> None:
        self._timeline = Timeline([Chunks("the sniffed traffic", self._rounds())])
        self._stepper = scan.Stepper(self._timeline.records, [])
        try:
            with suppress(InputError):  # the capture's own reader reports it
                self._stepper.run()
        finally:
            self._leave()

    def _rounds(self) -> Iterator[bytes]:
        """Yield what has been captured. Each round has a tracker of its own, and between two rounds there is none."""
        while not self._is_stopping:
            self._stepper.scanners = [scan.Scanner(self._tracker.flow_tracker, self._timeline.unwrap)]
            yield from self._blocks_between_steps()
            for remark in super()._remarks() if self._only is None else ():
                self._say(remark)
            self._stepper.scanners, self._tracker = [], Tracker()
            self._asked, self._local_addresses, self._problems = set(), {}, []
            while not self._is_stopping and not (new := self._newly_unnamed()):
                time.sleep(RESTING_SECONDS)
                yield b"".join(self._blocks.get() for _ in range(self._blocks.qsize()))
                for interface in self._timeline.records[0].interfaces:
                    interface.remarks.clear()
            self._only = set() if self._is_stopping else {guid[:12] for guid in new}

    def _newly_unnamed(self) -> Set[bytes]:
        tried, self._tried = self._tried, self._unnamed()
        return self._tried - tried

    def _is_due(self, participant: Participant) -> bool:
        answers_for = [each for each in self._heard() if each.uses_server] if participant.is_server else [participant]
        is_wanted = self._only is None or any(each.prefix in self._only for each in answers_for)
        return is_wanted and super()._is_due(participant)

    def _remarks(self) -> Iterator[str]:
        return iter(())
