"""Most samples arrive at once, and some are held up on the way for tens of milliseconds.

**On the wire.** The capture was made on a reader's host. Of 100 small samples or more from another host, the slowest
one in a hundred takes 20 ms longer from the writer's stamp than the usual one, and ten times as long. That is more
than the topic's period, so samples then arrive in a bunch.

**Why it matters.** A control loop sees a gap and then a burst, and a reader with a short history loses the older
samples of the burst.

**Not reported.** Large samples, whose fragments take time. A topic that has a loss, a repair or a queue to explain it.
Hosts whose clocks plainly differ.

**Severity.** Info.

**Fix.** On Wi-Fi, turn power saving off and stop background scans, or use a cable. `ping` shows whether the link alone
has such delays.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.contrasts.delays import uneven_delays
from ..base import Check, Problem

FIX = (
    "Run `ping -i 0.01` to {host}. If it shows such delays too, the link is the cause: on Wi-Fi, turn power saving off"
    " (`iw dev NAME set power_save off`) and stop background scans, or use a cable. If not, that host is short of CPU."
)


def check(system: System) -> Iterator[Problem]:
    for same in grouped(uneven_delays(system), lambda each: system.place_of(each[0].participant)):
        (first, delay), writers = same[0], [writer for writer, _ in same]
        host, cadence = system.place_of(first.participant), system.timing.cadences[first]
        message = f"Some samples of {listed(each.topic_name or '' for each in writers)} are held up on their way from"
        message += f" {host}, after they were written. Half take at most {delay.median / 1e6:.1f} ms, one in a hundred"
        message += f" takes {duration(delay.p99)} or more, and the slowest took {duration(delay.max)}."
        frames = [Evidence(gap.end.frame, "a sample after a gap", "rtps.info_ts.timestamp") for gap in cadence.gaps[:1]]
        yield Problem("info", writers, frames, message, FIX.format(host=host), start=cadence.first.time)


RULE = Check("uneven-delay", __doc__, check)
