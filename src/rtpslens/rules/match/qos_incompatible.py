"""A reader requests more than a writer of its topic offers, so the two do not match.

**On the wire.** Their announcements break a rule of request and offer: reliability, durability, deadline, latency
budget, liveliness, ownership, destination order, presentation, data representation, Fast DDS's disabled positive
ACKs, or Connext's compression. A policy that is not announced has the wire's default: a writer is reliable, a reader
is best effort. OpenDDS and Dust write durations in nanoseconds, which they and the other vendors misread in each other.
Dust also refuses some QoS that the standard allows, and Connext 6 matches a Cyclone writer with ordered access in group
scope, but gives its program no sample.

**Why it matters.** The topic is listed, and no message comes.

**Not reported.** An offer that is stronger than the request, an announcement that was cut short, endpoints in
different domains or partitions, or never alive together.

**Severity.** Error, and warning for group scope. Info if they exchange data anyway, or if neither vendor tests the
policy: Fast DDS does not test latency budget, destination order or presentation, and OpenDDS does not test destination
order.

**Fix.** Weaken the request or strengthen the offer.
"""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from ...common.wording import listed
from ...model import Endpoint, System
from ...model.matching.hazards import waits_for_group_order
from ...model.matching.judgement import POLICIES, broken_policies, overlooked_policies, refusing_side, rules_of
from ...model.matching.pairings import Pairing
from ...wire import Pid, vendors
from ...wire.discovery import DURATIONS
from ..base import Cause, Problem
from .mismatches import Mismatch, blocked_by, mismatches

_PIDS = {
    "liveliness_lease": Pid.LIVELINESS,
    "access_scope": Pid.PRESENTATION,
    "coherent_access": Pid.PRESENTATION,
    "ordered_access": Pid.PRESENTATION,
    "representations": Pid.DATA_REPRESENTATION,
    "compression": Pid.DATA_REPRESENTATION,
    "disable_positive_acks": 0x8005,
}


def qos_text(value: object) -> str:
    """Return a policy's value as people say it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, (tuple, list)):
        return ", ".join(value) or "none"
    return "infinite" if value is None else f"{value:g} s" if isinstance(value, float) else str(value).replace("_", " ")


def _value(endpoint: Endpoint, policy: str) -> str:
    assert endpoint.data
    if policy != "compression":
        return qos_text(getattr(endpoint.qos, policy))
    algorithms = enumerate(rules_of(endpoint).compression)
    return qos_text([name for bit, name in algorithms if endpoint.data.compression >> bit & 1])


def _pid(policy: str) -> int:
    return _PIDS.get(policy) or Pid[policy.upper()]


def _field(policy: str) -> str:
    pid = _pid(policy)
    return f"PID_{pid.name}" if isinstance(pid, Pid) else "PID_DISABLE_POSITIVE_ACKS"


def _shown(endpoint: Endpoint, policy: str) -> str:
    assert endpoint.data
    is_announced = _pid(policy) in endpoint.data.parameter_ids
    return _value(endpoint, policy) if is_announced else f"{_value(endpoint, policy)} (default)"


def _rows(writer: Endpoint, reader: Endpoint, policies: tuple[str, ...]) -> list[str]:
    return [
        f"{policy.replace('_', ' ')}: offered {_shown(writer, policy)}, requested {_shown(reader, policy)}"
        for policy in policies
    ]


def _fix_of_quirk(writer: Endpoint, reader: Endpoint, policy: str) -> str:
    """The standard allows this offer and this request, and a vendor refuses them all the same."""
    judge, name = refusing_side(writer, reader, policy), policy.replace("_", " ")
    assert judge
    stack, values = judge.participant.stack, {getattr(side.qos, policy) for side in (writer, reader)}
    if values == {None}:
        return f"{stack} misreads its peer's infinite {name}: give both sides the same finite one."
    if policy in DURATIONS and any(seconds and seconds % 1 for seconds in values):
        same = ", and the same on both sides" if rules_of(judge).reverses_liveliness_lease else ""
        return f"These vendors misread each other's parts of a second: give {name} in whole seconds{same}."
    return f"{stack} refuses this, although the standard allows it: give both sides the same {name}."


def _fix(writer: Endpoint, reader: Endpoint, policy: str) -> str:
    if policy in POLICIES and POLICIES[policy](getattr(writer.qos, policy), getattr(reader.qos, policy)):
        return _fix_of_quirk(writer, reader, policy)
    if policy == "compression" and not rules_of(reader).compression:
        return f"Turn the writer's compression off: {reader.participant.stack} cannot read it."
    fix = f"Set the writer's {policy.replace('_', ' ')} to {_value(reader, policy)},"
    fix += f" or the reader's to {_value(writer, policy)}."
    if policy == "representations" and writer.participant.vendor_id == vendors.OPENDDS:
        fix += " OpenDDS writers default to XCDR2, and ROS 2 readers need XCDR1."
    return fix


def _cause(mismatch: Mismatch) -> Hashable:
    """Durations can differ for every endpoint, so their values do not make separate findings."""
    writer, reader = mismatch.writers[0], mismatch.readers[0]
    policies = broken_policies(writer, reader) or overlooked_policies(writer, reader)
    return policies, *_rows(writer, reader, tuple(policy for policy in policies if policy not in DURATIONS))


def _is_overlooked(pairing: Pairing) -> bool:
    return pairing.obstacles == () and bool(overlooked_policies(pairing.writers[0], pairing.readers[0]))


def _is_held(pairing: Pairing) -> bool:
    return pairing.obstacles == () and waits_for_group_order(pairing.writers[0], pairing.readers[0])


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("qos"), _cause):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        policies = broken_policies(writer, reader)
        rows = "; ".join(_rows(writer, reader, policies))
        fix = " ".join(_fix(writer, reader, policy) for policy in policies)
        yield mismatch.problem("error", f"do not match. {rows[:1].upper()}{rows[1:]}.", fix, field=_field(policies[0]))
    for mismatch in mismatches(system, _is_overlooked, _cause):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        policies = overlooked_policies(writer, reader)
        names = listed(policy.replace("_", " ") for policy in policies)
        message = f"disagree on {names}. {vendors.name(writer.participant.vendor_id)} does not test that; others do."
        fix = " ".join(_fix(writer, reader, policy) for policy in policies)
        yield mismatch.problem("info", message, fix, _rows(writer, reader, policies), field=_field(policies[0]))
    for mismatch in mismatches(system, _is_held):
        sender, receiver = mismatch.writers[0].participant.stack, mismatch.readers[0].participant.stack
        message = f"match with ordered access in group scope. But {sender} never sends a sample's place in its group,"
        message += f" so {receiver} acknowledges the samples and gives its program none."
        yield replace(mismatch, talking=False).problem(
            "warning", message, "Set the reader's access scope to topic.", field="PID_PRESENTATION"
        )


RULE = Cause("qos-incompatible", __doc__, check, ("mismatch", "held"))
