"""A moving transform is sent so seldom that look-ups at the present time fail.

**On the wire.** A transform on `/tf` comes at most twice a second for 5 s or more, while another on that topic comes
ten times as often.

**Why it matters.** TF interpolates, and never extrapolates. A look-up through this transform, at the present time or
at a fresh sample's stamp, fails or waits until the next one comes.

**Not reported.** Static transforms. A tree in which every transform is slow. A publisher that dates its transforms
ahead, as localizers do.

**Severity.** Info, since a look-up of the latest transform works.

**Fix.** Send it more often. If it never moves, send it once on `/tf_static`.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.basics.participants import SECOND
from ...model.thresholds import LEAST_SAMPLES, SLOW_TRANSFORM_FACTOR, SLOW_TRANSFORM_RATE, STALL_TIMEOUT
from ..base import Check, Problem

FIX = (
    "Send it more often, or once on /tf_static if it never moves. Or look up the latest transform, with the time 0, or"
    " give the look-up a timeout that is longer than its period."
)


def check(system: System) -> Iterator[Problem]:
    ahead = {each.writer for each in system.ros.stamps if each.last_age < 0}
    for tree in grouped(system.ros.transforms, lambda each: (each.writer.topic, each.writer.participant.domain)):
        limit = min(SLOW_TRANSFORM_RATE, max(each.rate or 0 for each in tree) / SLOW_TRANSFORM_FACTOR)
        lasting = (e for e in tree if e.samples >= LEAST_SAMPLES and e.last.time - e.first.time >= STALL_TIMEOUT)
        slow = (each for each in lasting if each.rate and each.rate <= limit and each.writer not in ahead)
        for same in grouped(slow, lambda each: each.writer):
            first, period = same[0], duration(int(SECOND / (same[0].rate or 1)))
            edges = listed(f"`{each.parent}` to `{each.child}`" for each in same)
            message = f"{first.writer.owner} sends the transform from {edges} only every {period}, far less often than"
            message += " others come. A look-up through it at the present time fails, or waits for up to that long."
            frames = [Evidence(first.last.frame, f"a transform of `{first.child}`")]
            yield Problem("info", [first.writer], frames, message, FIX, start=first.first.time)


RULE = Check("tf-slow", __doc__, check)
