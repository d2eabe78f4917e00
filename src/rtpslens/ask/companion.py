"""Keeps a lone process company in the private network of `--run`, where no packet of ours can reach anything else.

A participant announces its endpoints only to another process, so one that runs alone would show none.
"""

import time
from collections.abc import Callable, Iterator

from ..common.wording import listed
from ..model import Participant
from ..wire import PortMapping
from .addresses import HostNetwork
from .asker import Asker

#: A participant that has announced no endpoint for this long has nobody to announce them to.
LONE_SECONDS = 0.5


class Companion(Asker):
    """Asks only the participants that have met nobody. While one is alone, this stays to hear of its new endpoints."""

    def __init__(self, mapping: PortMapping, network: HostNetwork, say: Callable[[str], None]) -> None:
        super().__init__(mapping, network, say=lambda text: None)
        self._tell, self._has_told = say, False
        self._first_heard: dict[bytes, float] = {}

    def _is_due(self, participant: Participant) -> bool:
        if participant.uses_server:
            return False
        if participant.prefix in self._asked or any(endpoint.data for endpoint in participant.endpoints.values()):
            return False
        now = time.monotonic()
        has_waited = now > self._first_heard.setdefault(participant.prefix, now) + LONE_SECONDS
        return has_waited and super()._is_due(participant)

    def _step(self) -> None:
        if not self._tracker.participants:  # the command may do other work before it starts its system
            self._began = time.monotonic()
        super()._step()
        if visit := self._visit:
            heard = self._heard()
            processes = {each.pid or each.pid_low16 for each in heard if self._domain_of(each) == visit.place.domain}
            visit.stays = len(processes) == 1 and not any(map(self._is_due, heard))
            if not self._has_told:
                self._has_told = True
                self._tell("A process is alone in the private network, so rtpslens joins it to learn its endpoints.")

    def _remarks(self) -> Iterator[str]:
        if self._problems:
            yield f"rtpslens could not ask a lone process for its endpoints: {listed(self._problems)}"
