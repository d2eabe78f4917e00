"""A plain DDS program uses a topic's name as ROS 2 shows it, and not as ROS 2 has it on the wire.

**On the wire.** An endpoint of `scan` or `/scan` has no partner. A ROS 2 endpoint of the other kind has `rt/scan`, with
a type of the same name apart from its scopes. The capture holds every endpoint's announcement.

**Why it matters.** ROS 2 puts `rt` before each topic's name, and calls the type `pkg/msg/Name` `pkg::msg::dds_::Name_`.
With other names the two never match, and neither side reports an error.

**Not reported.** A plain topic that has both writers and readers.

**Severity.** Warning. If the types have different names, it is an info, and only if the ROS 2 endpoint has no partner
either.

**Fix.** Give the plain program the names that are on the wire. The finding spells them out.
"""

from collections.abc import Iterator

from ...common.wording import sentence
from ...model import System
from ...model.breaks.base import Break
from ..base import Problem, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for at in breaks:
        plain, of_ros = at.detail.plain[0], at.detail.of_ros[0]
        message = f"{sentence(plain.label)} never matches {of_ros.label}. On the wire, ROS 2 calls that topic"
        message += f" {of_ros.topic}"
        fix = f"In {plain.owner}, name the topic `{of_ros.topic}`"
        if plain.type != of_ros.type:
            message += f" and its type {of_ros.type}, where the plain program has {plain.type}"
            fix += f" and the type `{of_ros.type}`. In IDL, put the struct in a module `dds_` and end its name with `_`"
        problem = Problem(
            "warning", at.detail.plain, at.evidence, f"{message}.", f"{fix}.", start=at.start, breaks=[at]
        )
        yield problem.unless(at.doubt)


RULE = Symptom("ros-name-mangling", __doc__, describe, ("unmangled",))
