"""Tells a fault that recurs now and then from one that flaps. Times are seconds."""

from collections import deque

#: A fault flaps if it begins more than so many times within so long. It then counts as one fault, until it has stayed
#: away for the third number of seconds.
LIMITS = ((4, 30.0, 30.0), (30, 3600.0, 600.0))
#: For this long, an earlier occurrence can matter.
MEMORY = max(span for _, span, _ in LIMITS)


class Recurrences:
    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=max(most for most, _, _ in LIMITS))

    def add(self, time: float) -> float:
        """Note an occurrence. Return for how long the fault must now stay away to be over, or 0 if it does not flap."""
        times = self._times
        holds = [hold for most, span, hold in LIMITS if len(times) >= most and time - times[-most] < span]
        times.append(time)
        return max(holds, default=0.0)
