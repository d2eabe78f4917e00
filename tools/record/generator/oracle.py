"""What became of each writer and reader, or client and server, by the programs' own counts and times."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from .kinds import KINDS
from .records import Endpoint, Program, Truth

#: All in milliseconds. A reader is dead if it took nothing in the run's last `DEAD`.
DEAD = 6000
#: A healthy reader has its first sample by then, and each later one within `LATE`.
DISCOVERY, LATE = 4000, 1000
#: A longer stall of a program, or a longer pause between two writes, could rightly be reported.
PAUSE = 700


class Side(NamedTuple):
    program: Program
    endpoint: Endpoint
    guids: list[str]


class Pair(NamedTuple):
    """For a service, the client is the writer, and a call counts as taken when the client has its reply."""

    writer: Side
    reader: Side
    fate: Literal["healthy", "impaired", "dead"]
    first_taken: int | None
    last_taken: int | None
    writes_paused: bool
    written: int
    taken: int
    unanswered: bool = False
    """The server gave no reply to some call."""
    first_reply_lost: bool = False
    """The server answered the first call, and the client never got that reply."""

    def __str__(self) -> str:
        writer, reader = self.writer, self.reader.endpoint
        reliability = "calls" if reader.is_service else "reliable" if reader.qos["reliable"] else "best effort"
        last = "" if self.last_taken is None else f", last at {self.last_taken / 1000:.1f} s"
        return (
            f"{reader.label} {writer.program.name}>{self.reader.program.name} ({reliability}, {reader.size} B) "
            f"{self.fate}: took {self.taken} of {self.written}{last}"
        )


def pairs_of(truth: Truth) -> Iterator[Pair]:
    sides = [
        Side(program, endpoint, truth.logs[program.name].guids[endpoint.label])
        for program in truth.system.programs
        for endpoint in program.endpoints
    ]
    writers = {side.endpoint.label: side for side in sides if side.endpoint.role in ("writer", "client")}
    for reader in sides:
        if reader.endpoint.role in ("reader", "server"):
            yield _judge(truth, writers[reader.endpoint.label], reader)


def _judge(truth: Truth, writer: Side, reader: Side) -> Pair:
    label, rate = writer.endpoint.label, writer.endpoint.rate
    logs = truth.logs[writer.program.name], truth.logs[reader.program.name]
    end = min([truth.end, *(log.left - 2 * LATE for log in logs if log.left)])  # a clean exit ends what is owed
    is_call = writer.endpoint.is_service
    wrote, took = logs[0].wrote.get(label, []), dict(logs[0 if is_call else 1].took.get(label, []))
    last = max(took.values(), default=None)
    gaps = [b - a for a, b in pairwise([*(at for at in wrote if at < end), end])]
    paused = rate > 0 and max(gaps, default=end) > max(PAUSE, 2000 / rate)
    fate: Literal["healthy", "impaired", "dead"] = "healthy"
    if last is None or (rate and last < end - DEAD):
        fate = "dead"
    elif paused or min(took.values()) > DISCOVERY:
        fate = "impaired"
    elif rate or is_call:
        # Samples from before the match are not owed, and those of the first second after it may wait for a repair.
        owed = [at for at in wrote if at < end and (is_call or min(took.values()) + LATE < at)]
        if any(at not in took or took[at] - at > LATE for at in owed):
            fate = "impaired"
    pair = Pair(writer, reader, fate, min(took.values(), default=None), last, paused, len(wrote), len(took))
    if not (is_call and wrote):
        return pair
    answered = set(logs[1].wrote.get(label, []))
    unanswered = any(at not in answered for at in wrote if at < end)
    return pair._replace(unanswered=unanswered, first_reply_lost=wrote[0] in answered - took.keys())


def starved(truth: Truth) -> bool:
    """Whether a program stalled that no signal had stopped. The machine then caused a fault that no mutation states."""
    signalled = {mutation.program for mutation in truth.system.mutations if KINDS[mutation.kind].change == "signal"}
    logs = [log for name, log in truth.logs.items() if name not in signalled]
    return any(end - start > PAUSE and start < truth.end for log in logs for start, end in log.stalls)
