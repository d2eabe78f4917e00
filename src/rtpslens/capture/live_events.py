"""What happened to a recording besides its frames. Each event is saved as the comment of a pcapng statistics block."""

import msgspec
from msgspec import Struct as Record

from ..common.units import duration

#: The comment of an interface whose frames, unless they are RTPS, were cut after their headers on purpose.
HEADERS_ONLY = "rtpslens: only the headers of frames that are not RTPS"
_PREFIX = "rtpslens: "


class LinkDown(Record, frozen=True, tag="link-down"):
    """An interface was down between two times, in nanoseconds since 1970."""

    interface: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return f"{self.interface} was down for {duration(self.end - self.start)}, and captured nothing then"


class Stopped(Record, frozen=True, tag="stopped"):
    """The recording lost an interface for good, so it does not cover all that was asked for."""

    reason: str

    @property
    def text(self) -> str:
        return f"stopped early: {self.reason}"


class CommandFailed(Record, frozen=True, tag="command-failed"):
    """The command of `--run` failed by itself. The command line is not saved, since it may hold a secret."""

    status: int
    """The exit status, or the negated number of the signal that killed it."""

    @property
    def text(self) -> str:
        how = f"exited with status {self.status}" if self.status > 0 else f"was killed by signal {-self.status}"
        return f"the command of --run {how}"


class Remark(Record, frozen=True, tag="remark"):
    """Something that a reader of the report should know, such as whom `--ask` could not reach."""

    text: str


class Recording(Record, frozen=True, tag="recording"):
    """When a recording ran, in nanoseconds since 1970. It is the last thing that a whole recording holds."""

    began: int
    ended: int
    frames: int
    """How many frames the recording holds.

    A part or a filtered copy has fewer, which shows that this record does not apply to it.
    """
    stopped: int | None = None
    """When `--run` began to stop the command, or what the command left behind."""
    ended_itself: bool = False
    """The command of `--run` exited before it was told to stop."""
    hides_nothing: bool = False
    """The command had a private network and no shared memory, and no filter was given."""


Notice = LinkDown | Stopped | CommandFailed | Remark
"""An event that the user is told of."""
Event = Notice | Recording


def comment_of(event: Event) -> str:
    return _PREFIX + msgspec.json.encode(event).decode()


def parse(comment: str) -> Event | None:
    """Return the event in a comment, or None if someone else wrote the comment."""
    if not comment.startswith(_PREFIX):
        return None
    try:
        event: Event = msgspec.json.decode(comment.removeprefix(_PREFIX), type=Event)
    except msgspec.DecodeError:
        return None
    return event
