"""Gathers the breaks of every kind."""

from .breaks.base import Break
from .breaks.calls import call_breaks
from .breaks.domains import divided_topics, lone_commands
from .breaks.mute_nodes import is_own, is_stream, mute_nodes
from .breaks.names import misnamed_services, misnamed_topics
from .breaks.pairs import pair_breaks
from .breaks.presence import presence_breaks, unread_port_breaks
from .breaks.unicast_stops import unicast_stops
from .breaks.unmangled import unmangled_topics
from .breaks.writers import writer_breaks
from .observations import Observations
from .paths.path import SAME_HOST, Path
from .paths.topics import Paths


def all_breaks(system: Observations, paths: Paths) -> list[Break]:
    return [
        *(at for participant in system.participants for at in system.once(presence_breaks, participant)),
        *(at for participant in system.participants for at in system.once(unread_port_breaks, participant)),
        *system.once(pair_breaks).all,
        *system.once(unicast_stops).values(),
        *misnamed_topics(system),
        *unmangled_topics(system),
        *misnamed_services(system),
        *divided_topics(system),
        *lone_commands(system),
        *(at for writer in system.endpoints if writer.has_traffic for at in system.once(writer_breaks, writer)),
        *(at for path in paths.all for at in path.breaks if not at.source),
        *mute_nodes((path.writer, path.reader) for path in paths.all if _seems_idle(system, path)),
        *call_breaks(system),
    ]


def _seems_idle(system: Observations, path: Path) -> bool:
    """A sample of shared memory misses some messages. But a sensor's steady flow leaves some trace in it, and so does
    one reliable sample, which a HEARTBEAT and an ACKNACK follow.
    """
    writer, reader, state = path.writer, path.reader, path.writer.writer_state
    is_idle = path.status == "idle"
    if not (is_idle or path.hidden == SAME_HOST) or path.breaks or writer.samples:
        return is_idle
    if not (is_own(writer) and system.coverage.samples_between(writer, reader)):
        return is_idle
    if is_stream(writer) or not reader.is_reliable:
        return is_idle or is_stream(writer)
    # A sample from before the match shows only in the greeting, or in the answer to it.
    bases = [proxy.base for proxy in system.proxies[state] if proxy.answered] if state else []
    if not (state and (state.available or bases)):
        return is_idle and not writer.participant.is_new
    return is_idle or (not state.offered and max(bases, default=1) == 1)
