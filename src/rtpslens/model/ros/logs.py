"""Collects the warnings and errors on `/rosout`."""

from collections import deque

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ..basics.participants import Moment
from .calls import put_bounded
from .messages import decoded
from .origins import Origin

WARNING, ERROR, FATAL = 30, 40, 50
#: In a payload of `rcl_interfaces/Log`, the level follows the encapsulation header and a time.
LEVEL_AT = 12
#: Lines of source whose messages are kept. Past it, the one that has been quiet longest is dropped.
MAX_LOG_SOURCES = 500
#: The latest errors, each with its own text.
RECENT_ERRORS = 200
LONGEST_TEXT = 400


class Log(Record, frozen=True):
    """The messages of one line of a node's source."""

    writer: Origin
    level: int
    logger: str
    text: str
    """Of the first."""
    first: Moment
    last: Moment
    count: int = 1

    @property
    def level_name(self) -> str:
        if self.level >= FATAL:
            return "fatal"
        return "error" if self.level >= ERROR else "warning"


class LogTracker:
    def __init__(self) -> None:
        self.by_source: dict[tuple[Origin, int, str, str, int], Log] = {}
        self.errors: deque[Log] = deque(maxlen=RECENT_ERRORS)

    def take(self, writer: Origin, sample: scan.Sample) -> None:
        payload = sample.payload
        if len(payload) <= LEVEL_AT or payload[LEVEL_AT] < WARNING:
            return
        if (message := decoded("rcl_interfaces/msg/Log", payload)) is None:
            return
        at = Moment(sample.time, sample.frame)
        log = Log(writer, message["level"], message["name"], message["msg"][:LONGEST_TEXT], at, at)
        if log.level >= ERROR:
            self.errors.append(log)
        source = (writer, log.level, log.logger, message["file"], message["line"])
        if earlier := self.by_source.pop(source, None):
            log = replace(earlier, last=at, count=earlier.count + 1)
        put_bounded(self.by_source, source, log, MAX_LOG_SOURCES)
