"""Gathers the breaks of every kind."""

from .basics.participants import SECOND, Endpoint
from .basics.sampling import unexplained_misses, unseen_share
from .breaks.base import Break
from .breaks.calls import call_breaks
from .breaks.domains import divided_topics, lone_commands
from .breaks.mute_nodes import is_bulky, is_own, is_stream, mute_nodes
from .breaks.names import misnamed_services, misnamed_topics
from .breaks.pairs import pair_breaks
from .breaks.presence import presence_breaks, unread_port_breaks
from .breaks.unicast_stops import unicast_stops
from .breaks.unmangled import unmangled_topics
from .breaks.writers import writer_breaks
from .observations import Observations
from .paths.barred import barred_participants
from .paths.path import SAME_HOST, Path
from .paths.topics import Paths
from .thresholds import ANSWER_TIMEOUT, MISSED_BY_CHANCE

#: A sensor that works is taken to write at least once in this time.
_SLOWEST_STREAM = 2 * SECOND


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
        *barred_participants(system, paths),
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
    if not reader.is_reliable:
        return is_idle or (is_stream(writer) and not _may_all_be_missed(writer, reader))
    if is_stream(writer):  # after the greeting, only a sample brings a HEARTBEAT or an ACKNACK
        greeted = max(writer.seen, reader.seen).time + ANSWER_TIMEOUT
        answers = [proxy for proxy in system.proxies[state] if proxy.base > 1] if state else []
        is_offering = state is not None and state.offered > 0 and state.last > greeted
        return is_idle or not (is_offering or any(proxy.last > greeted for proxy in answers))
    # A sample from before the match shows only in the greeting, or in the answer to it.
    bases = [proxy.base for proxy in system.proxies[state] if proxy.answered] if state else []
    if not (state and (state.available or bases)):
        return is_idle and not writer.participant.is_new
    return is_idle or (not state.offered and max(bases, default=1) == 1)


def _may_all_be_missed(writer: Endpoint, reader: Endpoint) -> bool:
    """Whether a best-effort flow could hide among the messages of its process that the sampler missed.

    A sample that another always follows can be missed every time. Missed fragments cannot be counted, so beside a
    fragmented flow, a bulky sample is taken to be missed as often as those of that flow.
    """
    fewest = (min(writer.last, reader.last).time - max(writer.seen, reader.seen).time) // _SLOWEST_STREAM
    if unexplained_misses(writer.participant) < fewest:
        return False
    states = (each.writer_state for each in writer.participant.endpoints.values() if each.samples and is_own(each))
    share = max((unseen_share(state) for state in states if state and state.data_fragments), default=1.0)
    return not is_bulky(writer) or share ** max(fewest, 0) > MISSED_BY_CHANCE
