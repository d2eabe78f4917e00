"""A quantity second by second, so that a rule can look for the seconds in which it was high."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..limits import SECOND

#: A series that reaches this many seconds drops the half with the smallest amounts.
MAX_SECONDS = cython.declare(cython.const[i64], 1024)


@cython.final
@cython.cclass
class PerSecond:
    """For each second in which `amount` was not 0: its start, first frame and last frame, `amount` and `total`."""

    finished: list[tuple[int, int, int, int, int]]
    start: i64
    first_frame: i64
    last_frame: i64
    amount: i64
    total: i64

    def __init__(self) -> None:
        self.finished = []
        self.start = self.first_frame = self.last_frame = self.amount = self.total = 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, time: i64, frame: i64, amount: i64, total: i64) -> i64:
        if time - self.start >= SECOND:
            self.begin_second(time, frame)
        self.last_frame = frame
        self.amount += amount
        self.total += total
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def begin_second(self, time: i64, frame: i64) -> i64:
        if self.amount:
            self.finished.append((self.start, self.first_frame, self.last_frame, self.amount, self.total))
            if len(self.finished) >= MAX_SECONDS:
                by_amount = sorted([(amount, start) for start, _, _, amount, _ in self.finished])
                kept = {start for _, start in by_amount[MAX_SECONDS // 2 :]}
                self.finished = [second for second in self.finished if second[0] in kept]
        self.start, self.first_frame, self.amount, self.total = time, frame, 0, 0
        return 0

    def seconds(self) -> list[tuple[int, int, int, int, int]]:
        """The seconds that have ended, in order."""
        return list(self.finished)
