"""Tells whether a reliable reader's lost samples wait long for the writer's next HEARTBEAT."""

from ...common.units import duration
from ..basics.participants import Evidence
from ..delivery.deliveries import Delivery
from ..delivery.losses import is_state
from ..thresholds import LEAST_REPEATS, PULLED_SHARE, SLOW_REPAIR
from .path import Path


def heartbeat_period(delivery: Delivery) -> int:
    """Return the mean time between the HEARTBEATs that went to one address of the reader, or 0 if there were few."""
    addressed = (to for to in delivery.destinations if to.heartbeats >= LEAST_REPEATS)
    return min(((to.heartbeat_time - to.first) // to.heartbeats for to in addressed), default=0)


def requests(delivery: Delivery) -> tuple[int, int]:
    """Return how many samples the reader asked for again, and the frame of one request."""
    proxy = delivery.proxy
    return (proxy.asked.count, proxy.request_frame) if proxy and proxy.asked is not None else (0, 0)


def is_pulled(delivery: Delivery) -> bool:
    """Whether nearly every sample passed the capture point only once, and the reader had to ask for it."""
    state, (asked, _) = delivery.writer.writer_state, requests(delivery)
    return state is not None and asked - state.resends >= PULLED_SHARE * state.seen.count > 0


def repairs_slowly(delivery: Delivery) -> bool:
    """Whether samples were lost here and there, and rare HEARTBEATs made the reader wait for them."""
    proxy = delivery.proxy
    if proxy is None or proxy.asked is None or len(proxy.asked.spans()) < LEAST_REPEATS or is_state(delivery.writer):
        return False
    wait = delivery.longest_wait
    return wait is not None and min(wait.length, heartbeat_period(delivery)) >= SLOW_REPAIR


def judge(path: Path, delivery: Delivery) -> None:
    """Slow repairs degrade a path, even if so few samples are lost that their number alone would not."""
    if repairs_slowly(delivery) and (wait := delivery.longest_wait) and all(b.kind != "repaired" for b in path.breaks):
        text, evidence = (
            f"Samples waited up to {duration(wait.length)} for a repair.",
            Evidence(wait.frame, "that repair"),
        )
        path.add_break("repaired", "degraded", text, wait.first_held, wait.last_repair, [evidence])
