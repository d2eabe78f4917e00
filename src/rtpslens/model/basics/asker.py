"""Recognises the participant that `--ask` makes, and the traffic that it causes, so that reports can leave both out."""

from collections import defaultdict
from collections.abc import Iterable

from ...wire import tool
from ...wire.primitives import ip_text
from .participants import Participant


def is_asker(participant: Participant) -> bool:
    return participant.data is not None and tool.is_tool(participant.data.user_data)


def _sockets(participant: Participant) -> set[tuple[str, int]]:
    """Return where a participant receives. Fast DDS 2 sends to loopback in place of an address of its own host."""
    return {(ip, at.socket_port) for at in participant.locators if at.is_udp and at.ip for ip in (at.ip, "127.0.0.1")}


class AskerPorts:
    """The ports on which `--ask` listened.

    Many packets to those ports do not name their receiver, so the port must show who they are for.
    """

    def __init__(self, participants: Iterable[Participant]) -> None:
        self._opened: dict[tuple[str, int], int] = {}
        self._others: dict[tuple[str, int], list[int]] = defaultdict(list)
        """When other participants that have had one of these ports were first seen."""
        others = []
        for participant in participants:
            if is_asker(participant):
                self._opened = dict.fromkeys(_sockets(participant), participant.seen.time) | self._opened
            else:
                others.append(participant)
        if self._opened:
            for participant in others:
                for key in _sockets(participant) & self._opened.keys():
                    self._others[key].append(participant.seen.time)

    def __bool__(self) -> bool:
        return bool(self._opened)

    def explain(self, address: bytes, port: int, first: int, last: int) -> bool:
        """Whether what was sent to a port between two times can only have been meant for `--ask`."""
        if not self._opened:
            return False
        key = ip_text(address), port
        if key not in self._opened or first < self._opened[key]:
            return False
        return all(seen > last for seen in self._others.get(key, ()))
