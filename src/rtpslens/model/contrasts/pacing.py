"""Whether a writer's samples keep step with a reader's acknowledgements."""

from ..basics.participants import Moment
from ..delivery.deliveries import Delivery
from ..paths.repairs import heartbeat_period
from ..thresholds import PACED_PERIOD, PACED_SAMPLES, PACED_TOLERANCE
from ..timing.cadence import Cadence
from ..timing.measures import acknowledgement_time


def is_slow(cadence: Cadence) -> bool:
    return cadence.following >= PACED_SAMPLES and cadence.period >= PACED_PERIOD


def pacing_acknowledgement(delivery: Delivery, cadence: Cadence) -> Moment | None:
    """Return the last acknowledgement, if each took one period of both the samples and the HEARTBEATs."""
    proxy, period = delivery.proxy, cadence.period
    if proxy is None or proxy.requests or not acknowledgement_time(proxy):
        return None
    waits = proxy.timing.acknowledged
    if waits.count < PACED_SAMPLES or not period / 2 < heartbeat_period(delivery) < period * 3 / 2:
        return None
    is_in_step = all(abs(waits.quantile(share) - period) <= PACED_TOLERANCE * period for share in (0.2, 0.8))
    return delivery.confirmation if is_in_step else None
