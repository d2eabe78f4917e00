"""Notes the topic and type that each writer is first announced with, as Wireshark does."""

import cython
from cython import longlong as i64

from rtpslens.wire import entities
from rtpslens.wire.parameters import Pid

if not cython.compiled:
    from ..containers.table import HashTable
    from ..packet import Submessage
    from ..rtps.messages import DATA_FRAG
    from ..samples.inline_qos import InlineQos

PUBLICATIONS_ANNOUNCER = cython.declare(i64, entities.PUBLICATIONS_WRITER)
SECURE_PUBLICATIONS_ANNOUNCER = cython.declare(i64, entities.SECURE_PUBLICATIONS_WRITER)
PID_ENDPOINT_GUID = cython.declare(i64, Pid.ENDPOINT_GUID)
PID_TOPIC_NAME = cython.declare(i64, Pid.TOPIC_NAME)
PID_TYPE_NAME = cython.declare(i64, Pid.TYPE_NAME)


@cython.final
@cython.cclass
class AnnouncedTopics:
    found: list[tuple[bytes, int, int, str, str]]
    known: HashTable
    parameters: InlineQos

    def __init__(self) -> None:
        self.found, self.known, self.parameters = [], HashTable(), InlineQos()

    def take(self) -> list[tuple[bytes, int, int, str, str]]:
        """Return each new writer's GUID, the position and number of the announcing frame, its topic and its type."""
        found, self.found = self.found, []
        return found

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def see(self, submessage: Submessage, position: i64, number: i64) -> i64:
        """Read a DATA or a DATA_FRAG. Of a fragmented announcement, only the first fragment is read."""
        if submessage.writer != PUBLICATIONS_ANNOUNCER and submessage.writer != SECURE_PUBLICATIONS_ANNOUNCER:
            return 0
        if submessage.payload + 4 > submessage.end or (submessage.kind == DATA_FRAG and submessage.first_fragment != 1):
            return 0
        parameters: InlineQos = self.parameters
        parameters.data, parameters.start, parameters.end = submessage.data, submessage.payload + 4, submessage.end
        parameters.little = submessage.data.u8(submessage.payload + 1) & 1 == 1
        at: i64 = parameters.find(PID_ENDPOINT_GUID, 16)
        if at < 0 or self.known.get(parameters.data.word(at), parameters.data.word(at + 8)) >= 0:
            return 0
        topic, type_name = self.text(PID_TOPIC_NAME), self.text(PID_TYPE_NAME)
        if topic and type_name:
            self.known.put(parameters.data.word(at), parameters.data.word(at + 8), 0)
            self.found.append((parameters.data.take(at, at + 16), position, number, topic, type_name))
        return 0

    @cython.cfunc
    def text(self, pid: i64) -> str:
        parameters: InlineQos = self.parameters
        at: i64 = parameters.find(pid, 4)
        end: i64 = at + 4 + parameters.data.u32(at, parameters.little) if at >= 0 else at
        if at < 0 or end > parameters.end:
            return ""
        return parameters.data.take(at + 4, end).partition(b"\0")[0].decode("utf-8", "replace")
