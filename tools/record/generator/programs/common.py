"""What the Python programs of a generated system share. fastdds.cpp behaves in the same way.

A program gets seven arguments for each endpoint, in the order of `Endpoint`'s fields. It logs `loaded`, and waits for
a line on its input before it touches DDS. Each line of its log is `> MILLISECONDS EVENT...`, on the monotonic clock:

    guid LABEL HEX      an endpoint exists
    ready               all endpoints exist
    wrote LABEL MARK    a write succeeded. The mark, `@LABEL@MILLISECONDS`, is also the start of the sample
    took LABEL MARK     the program was given a sample
                        A client "writes" a call and "takes" its reply. A server "writes" the call's mark as it answers
    stalled SINCE       the program did not run since then
    left                it deleted its participant, after SIGINT
"""

import itertools
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

stopping = threading.Event()
_calls = itertools.count()


class Endpoint(NamedTuple):
    role: str
    label: str
    topic: str
    type: str
    keyed: int
    rate: int
    """Samples a second. With 0, the writer writes once."""
    size: int


def now() -> int:
    return time.monotonic_ns() // 10**6


def pause(milliseconds: int) -> None:
    select.select([], [], [], max(milliseconds, 0) / 1000)  # time.sleep fails under libfaketime


def say(*words: object) -> None:
    os.write(1, f"> {now()} {' '.join(map(str, words))}\n".encode())


def took(endpoint: Endpoint, text: str) -> None:
    say("took", endpoint.label, text[: text.find(";")])


def answer(endpoint: Endpoint, request: str) -> str | None:
    """Return the reply to a request, or None once the server has given as many as ANSWERS allows."""
    if next(_calls) >= int(os.environ.get("ANSWERS", sys.maxsize)):
        return None
    if request.startswith("@"):  # another RMW's request is misread
        say("wrote", endpoint.label, request[: request.find(";")])
    return request.replace("@", "@re:", 1)


def wait_for_start() -> list[Endpoint]:
    if "RUN_AS" in os.environ:  # only now, since that user may be unable to read the interpreter
        os.setuid(int(os.environ["RUN_AS"]))
    say("loaded")
    input()
    rows = [sys.argv[at : at + 7] for at in range(1, len(sys.argv), 7)]
    return [Endpoint(row[0], row[1], row[2], row[3], *map(int, row[4:])) for row in rows]


def start_writing(
    endpoint: Endpoint,
    write: Callable[[str], None],
    refusal: type[Exception],
    has_server: Callable[[], object] | None = None,
) -> None:
    """Write in a thread of its own, so that a write which blocks holds up no other endpoint.

    A client first waits for its server, unless CALL_AT_ONCE is set.
    """

    def write_samples() -> None:
        while has_server and "CALL_AT_ONCE" not in os.environ and not has_server():
            pause(20)
        while not stopping.is_set():
            began = now()
            mark = f"@{endpoint.label}@{began}"
            with suppress(refusal):
                write(f"{mark};".ljust(endpoint.size, "x"))
                say("wrote", endpoint.label, mark)
            if not endpoint.rate:
                return
            pause(began + 1000 // endpoint.rate - now())

    threading.Thread(target=write_samples, daemon=True).start()


def run_until_interrupted(leave: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, lambda *_: stopping.set())
    say("ready")
    while not stopping.is_set():
        began = now()
        pause(200)
        if now() - began > 500:
            say("stalled", began + 200)
    leave()
    say("left")
    os._exit(0)
