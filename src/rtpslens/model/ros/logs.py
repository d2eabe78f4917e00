"""Collects the warnings and errors on `/rosout`."""

from collections.abc import Hashable
from operator import attrgetter

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ..basics.participants import Moment
from ..basics.retention import most_telling, with_room
from .messages import decoded
from .origins import Origin

WARNING, ERROR, FATAL = 30, 40, 50
#: In a payload of `rcl_interfaces/Log`, the level follows the encapsulation header and a time.
LEVEL_AT = 12
#: Lines of source whose messages are kept. Past it, the least grave of the busiest nodes are dropped.
MAX_LOG_SOURCES = 500
#: Errors that are kept with their own texts.
MAX_ERRORS = 200
LONGEST_TEXT = 400
_LEVEL = attrgetter("level")


class Log(Record, frozen=True):
    """The messages of one line of a node's source."""

    writer: Origin
    level: int
    logger: str
    line: tuple[str, int]
    """The file, and the number of the line in it."""
    text: str
    """The text of the first message."""
    first: Moment
    last: Moment
    count: int = 1

    @property
    def level_name(self) -> str:
        if self.level >= FATAL:
            return "fatal"
        return "error" if self.level >= ERROR else "warning"

    @property
    def source(self) -> Hashable:
        return self.writer, self.level, self.logger, self.line


class LogTracker:
    def __init__(self) -> None:
        self.by_source: dict[Hashable, Log] = {}
        """The logs by their line of source code. The log that has been quiet longest comes first."""
        self.errors: list[Log] = []
        self.left_out = 0
        """How many messages were dropped from `by_source`."""

    def take(self, writer: Origin, sample: scan.Sample) -> None:
        payload = sample.payload
        if len(payload) <= LEVEL_AT or payload[LEVEL_AT] < WARNING:
            return
        if (message := decoded("rcl_interfaces/msg/Log", payload)) is None:
            return
        from ...wire.masking import masked_log  # few captures have a warning

        at, line = Moment(sample.time, sample.frame), (message["file"], message["line"])
        log = Log(writer, message["level"], message["name"], line, masked_log(message["msg"], LONGEST_TEXT), at, at)
        if log.level >= ERROR:
            self.errors.append(log)
            if len(self.errors) > MAX_ERRORS:
                self.errors = most_telling(self.errors, with_room(MAX_ERRORS), attrgetter("source"), _LEVEL)
        if earlier := self.by_source.pop(log.source, None):
            log = replace(earlier, last=at, count=earlier.count + 1)
        self.by_source[log.source] = log
        if len(self.by_source) > MAX_LOG_SOURCES:
            logs = list(self.by_source.values())
            kept = most_telling(logs, with_room(MAX_LOG_SOURCES), attrgetter("writer", "level"), _LEVEL)
            self.by_source = {log.source: log for log in kept}
            self.left_out += sum(log.count for log in logs) - sum(log.count for log in kept)
