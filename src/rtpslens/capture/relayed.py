"""Has a second process read the frames, down to their RTPS messages, while this one follows the messages."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

from .. import scan
from ..common.forking import Pipes, second_process
from .sources import COMPRESSIONS, Source

#: Where a slot's events start and end, and the bytes that have been read. A start of -1 announces the result.
_SLOT = struct.Struct("qqq")
#: A second process costs about as much time as following so many messages, and one more for so many bytes that cross.
_MESSAGES_TO_START, _BYTES_FOR_A_MESSAGE = 40_000, 2500
#: Slots are given back so many at a time, since it takes long to wake the other process.
_FREED_TOGETHER = scan.RELAY_SLOTS // 2
#: A compressed byte stands for about this many messages.
_MESSAGES_IN_A_COMPRESSED_BYTE = 0.02


def relay_pays(sources: Sequence[Source]) -> bool:
    """Whether a second process would be faster for these files.

    It is only if they hold many RTPS messages, since few large messages cost more to copy.
    """
    gain = 0.0
    for source in sources:
        if not source.size or not (excerpts := source.excerpts()):
            return False
        if excerpts.startswith(tuple(COMPRESSIONS)):
            gain += source.size * _MESSAGES_IN_A_COMPRESSED_BYTE
        else:
            gain += source.size * (excerpts.count(b"RTPS") / len(excerpts) - 1 / _BYTES_FOR_A_MESSAGE)
    return gain > _MESSAGES_TO_START


class RelayFailed(Exception):
    """The work must be done again in one process. If the input is at fault, the error will then show."""


def relayed(
    read: Callable[[scan.Relay], object], done: Callable[[], int], scanner: scan.Scanner, advance: Callable[[int], None]
) -> Any:
    """Call `read` in a second process, give what its sink gets to `scanner`'s sink, and return its result.

    Now and then, `advance` is called in this process with what `done` gives in the other.
    """
    import mmap
    import pickle

    try:
        memory = mmap.mmap(-1, scan.RELAY_MEMORY)
    except OSError as error:
        raise RelayFailed from error

    def work(pipes: Pipes) -> None:
        def hand_over(start: int, end: int) -> None:
            pipes.send(_SLOT.pack(start, end, done()))
            if not pipes.incoming.read(1):
                raise EOFError

        relay = scan.Relay(memory, hand_over)
        result = read(relay)
        relay.flush()
        pickled = pickle.dumps(result)
        pipes.send(_SLOT.pack(-1, len(pickled), done()) + pickled)

    replay, taken = scan.Replay(memory, scanner), 0
    with second_process(work) as pipes:
        pipes.send(bytes(scan.RELAY_SLOTS - 1))  # a byte for each slot that is free
        while len(slot := pipes.incoming.read(_SLOT.size)) == _SLOT.size:
            start, end, bytes_read = _SLOT.unpack(slot)
            advance(bytes_read)
            if start >= 0:
                replay.take(start, end)
                if (taken := taken + 1) % _FREED_TOGETHER == 0:
                    pipes.send(bytes(_FREED_TOGETHER))
            elif len(pickled := pipes.incoming.read(end)) == end:
                memory.madvise(mmap.MADV_DONTNEED)  # the scanner still points into it
                return pickle.loads(pickled)
    raise RelayFailed
