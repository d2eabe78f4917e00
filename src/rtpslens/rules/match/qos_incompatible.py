"""A reader requests more than a writer of its topic offers, so the two do not match.

**On the wire.** Their announcements break a rule of request and offer: reliability, durability, deadline, latency
budget, liveliness, ownership, destination order, presentation, data representation, or Fast DDS's disabled positive
ACKs. A policy that is not announced has the wire's default: a writer is reliable, a reader is best effort.

**Why it matters.** The topic is listed, and no message comes.

**Not reported.** An offer that is stronger than the request, an announcement that was cut short, endpoints in
different domains or partitions, or never alive together.

**Severity.** Error. Info if they exchange data all the same, or if both are Fast DDS and it does not test the policy.

**Fix.** Weaken the request or strengthen the offer.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Endpoint, System
from ...model.pairings import Pairing, broken_policies, is_tolerated
from ...wire import Pid, vendors
from ..base import Problem
from .mismatches import mismatches

_PIDS = {
    "liveliness_lease": Pid.LIVELINESS,
    "access_scope": Pid.PRESENTATION,
    "coherent_access": Pid.PRESENTATION,
    "ordered_access": Pid.PRESENTATION,
    "representations": Pid.DATA_REPRESENTATION,
    "disable_positive_acks": 0x8005,
}


def qos_text(value: object) -> str:
    """A policy's value as people say it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, (tuple, list)):
        return ", ".join(value) or "none"
    return "infinite" if value is None else f"{value:g} s" if isinstance(value, float) else str(value).replace("_", " ")


def _shown(endpoint: Endpoint, policy: str) -> str:
    assert endpoint.data
    pid = _PIDS.get(policy) or Pid[policy.upper()]
    is_default = all(parameter.pid != pid for parameter in endpoint.data.parameters)
    return qos_text(getattr(endpoint.qos, policy)) + " (default)" * is_default


def _breaks(pairing: Pairing) -> bool:
    compared = pairing.obstacles not in (None, ("domain",), ("partition",))
    return compared and bool(broken_policies(pairing.writers[0], pairing.readers[0]))


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, _breaks):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        policies = broken_policies(writer, reader)
        rows = [f"{p.replace('_', ' ')}: offered {_shown(writer, p)}, requested {_shown(reader, p)}" for p in policies]
        fix = " ".join(
            f"Set the writer's {policy.replace('_', ' ')} to {qos_text(getattr(reader.qos, policy))},"
            f" or the reader's to {qos_text(getattr(writer.qos, policy))}."
            for policy in policies
        )
        if "representations" in policies and writer.participant.vendor_id == vendors.OPENDDS:
            fix += " OpenDDS writers default to XCDR2, and ROS 2 readers need XCDR1."
        if is_tolerated(writer, reader):
            names = listed(policy.replace("_", " ") for policy in policies)
            yield mismatch.problem(
                "info", f"disagree on {names}. Fast DDS does not test that; other vendors do.", fix, rows
            )
        else:
            yield mismatch.problem("error", f"do not match. {'; '.join(rows).capitalize()}.", fix)
