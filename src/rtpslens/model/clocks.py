"""Each host's clock against the capture's, from the time stamps on fresh samples."""

from typing import NamedTuple

from .hosts import Host
from .participants import SECOND, Endpoint

#: A level is steady once this many samples, over this long, have kept to it. History comes in one burst.
STEADY_SAMPLES = 5
STEADY_TIME = SECOND // 2


class Level(NamedTuple):
    """For a time, a writer's stamps were `ahead` of the capture's clock, less the shortest delay on the way."""

    ahead: int
    first: int
    last: int
    frame: int


def levels(host: Host) -> dict[Endpoint, list[Level]]:
    """The steady levels of each of its writers that has any."""
    found = {}
    for writer in (endpoint for participant in host.participants for endpoint in participant.endpoints.values()):
        if writer.writer_state is not None and writer.writer_state.delays is not None:
            found[writer] = [
                Level(-delay, first, last, frame)
                for delay, count, first, last, frame in writer.writer_state.delays.levels()
                if count >= STEADY_SAMPLES and last - first >= STEADY_TIME
            ]
    return {writer: steady for writer, steady in found.items() if steady}
