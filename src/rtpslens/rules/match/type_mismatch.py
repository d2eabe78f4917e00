"""A writer and a reader of one topic have types that their vendors do not match, or that one of them misreads.

**On the wire.** Each vendor judges in its own way, and both must agree. Cyclone, Dust and OpenDDS test whether the
types are assignable, whatever their names, and so does Connext with another Connext. Fast DDS 3 demands an equal type
of another Fast DDS 3. In every other case the names must be equal. Where the capture describes both types, the finding
names the member that differs. Cyclone 11 also refuses a TypeObject that lacks the try-construct flags.

Two vendors can also match and then encode one type differently: Connext 6 and the others disagree on sequences of
structs or strings in XCDR2 and on wide strings, and Fast DDS refuses the padded members of Connext's mutable
types in XCDR1.

**Why it matters.** The topic is listed and no message comes. With an encoding that is misread, the reader even
acknowledges each sample, and then drops it or gets wrong values.

**Not reported.** Types that differ and are assignable; differing hashes of a pair that exchanges data.

**Severity.** Error. Warning for an encoding, and where the hashes differ and the capture lacks the types.

**Fix.** For two different messages, change one side's type or its topic. For two forms of one message, build both from
one IDL file, with the same module path and extensibility. `rtpslens types CAPTURE TOPIC` shows the difference. ROS 2
names a type `pkg::msg::dds_::Name_`.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ...model import Endpoint, System
from ...model.matching.judgement import same_domain
from ...model.matching.pairings import Pairing
from ...model.matching.types import misread, type_verdict
from ...wire import ros
from ..base import Cause, Problem
from .mismatches import Mismatch, blocked_by, mismatches

FIX = "Build both from one definition, with the same module path and extensibility."
FIX_UNRELATED = "If they mean different things, give one of them another topic name."
FIX_STAMPED = (
    "Nav2 chooses between the two by its parameter `enable_stamped_cmd_vel`, and teleop_twist_keyboard by `stamped`."
)
FIX_FLAW = "Set Compatibility/AllowInvalidTryConstruct in Cyclone's configuration."
FIX_ENCODING = "Use the other data representation on both sides if the type allows it, or change that part of the type."
#: Where an announcement describes its type.
_DEFINITION = "PID_TYPE_INFORMATION PID_TYPE_OBJECT PID_TYPE_OBJECT_LB"


def _names(mismatch: Mismatch) -> str:
    return " and ".join(dict.fromkeys(str(side[0].type) for side in (mismatch.writers, mismatch.readers)))


def _is_undecided(pairing: Pairing) -> bool:
    writer, reader = pairing.writers[0], pairing.readers[0]
    return pairing.obstacles is None and bool(writer.qos and reader.qos and same_domain(writer, reader))


def _would_show_a_match(system: System, writer: Endpoint, reader: Endpoint) -> bool:
    """Whether the capture would show a match of this pair.

    Vendors hash the same type differently, so different hashes between two vendors are suspect only if the pair
    stays silent.
    """
    if writer.participant.stack == reader.participant.stack or writer.type != reader.type:
        return True
    is_reliable = reader.qos is not None and reader.qos.reliability == "reliable"
    return is_reliable and system.remote(writer.participant, reader.participant)


def _fix_for_names(mismatch: Mismatch) -> str:
    """Types whose names differ only in their scopes are meant to be one. Others are different messages."""
    writer, reader = mismatch.writers[0], mismatch.readers[0]
    if len({re.split(r"[:/.]", each.type or "")[-1].rstrip("_") for each in (writer, reader)}) == 1:
        return FIX
    written, read = (ros.ros_type(each.type or "") or each.type for each in (writer, reader))
    fix = f"Have {reader.owner} read {written}, or have {writer.owner} write {read}."
    return f"{fix} {FIX_STAMPED if {writer.type, reader.type} == ros.VELOCITY_TYPES else FIX_UNRELATED}"


def _refused(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("type"), _names):
        types = f"{mismatch.writers[0].type} is written, and {mismatch.readers[0].type} is read"
        yield mismatch.problem("error", f"do not match: {types}.", _fix_for_names(mismatch), field="PID_TYPE_NAME")
    for mismatch in mismatches(system, blocked_by("type-id"), _reason):
        if mismatch.writers[0].topic != ros.GRAPH_TOPIC:  # that is `ros-distro-mix`
            message = f"do not match on their definitions of {_names(mismatch)}: {_reason(mismatch)}."
            yield mismatch.problem(
                "error", message, FIX_FLAW if _has_flaw(mismatch) else _fix_for_names(mismatch), field=_DEFINITION
            )


def _has_flaw(mismatch: Mismatch) -> bool:
    verdict = type_verdict(mismatch.writers[0], mismatch.readers[0])
    return verdict is not None and verdict.is_flaw


def _reason(mismatch: Mismatch) -> str:
    verdict = type_verdict(mismatch.writers[0], mismatch.readers[0])
    assert verdict
    refusal = f"their hashes differ, and the {verdict.judge.kind} never sends the other side anything"
    return verdict.reason or f"{refusal}; the capture does not describe both types"


def _suspected(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, _is_undecided):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        if _has_flaw(mismatch):
            message = f"probably do not match: {_reason(mismatch)}. A best-effort reader does not show whether it did."
            yield mismatch.problem("warning", message, FIX_FLAW, field=_DEFINITION)
        elif writer.topic != ros.GRAPH_TOPIC and _would_show_a_match(system, writer, reader):
            message = f"announce different definitions of {_names(mismatch)}, and nothing shows that they matched."
            yield mismatch.problem(
                "warning", f"{message} The capture does not describe both types.", FIX, field=_DEFINITION
            )


def _is_misread(pairing: Pairing) -> bool:
    return pairing.obstacles == () and misread(pairing.writers[0], pairing.readers[0]) is not None


def _misread(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, _is_misread):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        message = f"match, but {reader.participant.stack} will misread what {writer.participant.stack} sends:"
        dispute = misread(writer, reader)
        assert dispute
        outcome = "drops them" if dispute.drops else "gets wrong values, or drops them"
        message += f" they disagree on {dispute.subject}. The reader acknowledges such samples, and then {outcome}."
        yield replace(mismatch, talking=False).problem(
            "warning", message, FIX_ENCODING, field="PID_DATA_REPRESENTATION"
        )


def check(system: System) -> Iterator[Problem]:
    yield from _refused(system)
    yield from _suspected(system)
    yield from _misread(system)


RULE = Cause("type-mismatch", __doc__, check, ("mismatch", "undecodable", "stalled", "not-sent"))
