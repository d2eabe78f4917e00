"""What becomes of each writer's payloads. A GUID can stand for one topic, and after a restart for another."""

import sys
from collections import defaultdict
from collections.abc import Collection, Sequence

from ..common.selection import Selection
from ..model import Endpoint, Participant, System
from ..wire import entities, ros, vendors

_REWRITTEN = {*entities.DISCOVERY_WRITERS, *entities.LIVELINESS_WRITERS, entities.HANDSHAKE_WRITER}
_EVERY_FRAME = range(sys.maxsize >> 2)


def _starts_with_request_id(endpoint: Endpoint) -> bool:
    """Whether each of a writer's samples is known to start with the header that relates a reply to its request."""
    headers = vendors.of(endpoint.participant.vendor_id).service_headers
    sizes = {size for request_and_reply in headers for size in request_and_reply}
    return ros.is_service(endpoint.topic) and endpoint.participant.is_ros and sizes == {ros.SHORT_SERVICE_HEADER}


def _own_frames(endpoint: Endpoint, namesakes: list[Participant]) -> range:
    """The frames in which a GUID is known to be this endpoint's. `namesakes` are all participants with its prefix."""
    assert endpoint.announced
    start, stop = endpoint.announced.frame, endpoint.participant.last.frame + 1
    for other in namesakes:
        if other is not endpoint.participant and other.last.frame >= start:
            stop = min(stop, other.seen.frame)
    return range(start, stop)


class Writers:
    """`kept_topics` are patterns. Nothing is kept of the writers whose GUIDs are `distrusted`."""

    def __init__(self, system: System, kept_topics: Sequence[str], distrusted: Collection[bytes] = ()) -> None:
        self._selection = Selection(kept_topics)
        self.kept = [endpoint for endpoint in system.endpoints if self._treatment_of(endpoint) == "keep"]
        """The writers and readers of the topics that are kept."""
        self.misnamed: set[bytes] = set()
        """The GUIDs that were passed to `announced` with a topic that the analysis does not know for them."""
        self.partly_kept: set[str] = set()
        """The kept topics that may share a writer's GUID with another topic."""
        uses = defaultdict(list)
        for endpoint in system.endpoints:
            if endpoint.kind == "writer":
                uses[endpoint.guid].append(endpoint)
        self._topics = {guid: {each.topic for each in endpoints} for guid, endpoints in uses.items()}
        self._periods: dict[bytes, list[tuple[range, str]]] = {}
        for guid, endpoints in uses.items():
            treatments = {each: self._treatment_of(each) for each in endpoints}
            namesakes, kinds = system.by_prefix[guid[:12]], set(treatments.values())
            if "keep" in kinds and len(endpoints) < len(namesakes):  # a restart whose announcements are missing
                kinds.add("remove")
            if guid not in distrusted and len(kinds) == 1:
                periods = [(_EVERY_FRAME, treatments[endpoints[0]])]
            else:
                self.partly_kept.update(each.topic or "" for each in endpoints if treatments[each] == "keep")
                known = [each for each in endpoints if each.announced and guid not in distrusted]
                periods = [(_own_frames(each, namesakes), treatments[each]) for each in known]
            self._periods[guid] = [(frames, treatment) for frames, treatment in periods if treatment != "remove"]

    def _treatment_of(self, endpoint: Endpoint) -> str:
        if endpoint.topic is None:
            return "remove"
        if endpoint.topic == ros.GRAPH_TOPIC:
            return "rewrite"
        if self._selection and self._selection.has_topic(ros.topic_names(endpoint.topic)):
            return "keep"
        return "request id" if _starts_with_request_id(endpoint) else "remove"

    def treatment(self, prefix: bytes, entity: int, frame: int) -> tuple[str, int]:
        """Return one of the rewriter's treatments, and the frame at which it must ask again."""
        if entity in _REWRITTEN:
            return "rewrite", _EVERY_FRAME.stop
        periods = self._periods.get(entities.guid_of(prefix, entity), [])
        for frames, treatment in periods:
            if frame in frames:
                return treatment, frames.stop
        return "remove", min((frames.start for frames, _ in periods if frames.start > frame), default=_EVERY_FRAME.stop)

    def announced(self, guid: bytes, topic: str) -> None:
        """Note a writer's announcement.

        After a restart that left no other sign, the analysis knows only one of the GUID's topics.
        """
        if self._periods.get(guid) and topic not in self._topics[guid]:
            self.misnamed.add(guid)
