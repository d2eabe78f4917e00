"""A subscription has no publisher, and a publisher of its type has nearly the same name and no subscription.

**On the wire.** The two names differ by a namespace that only one has (`/scan` and `/robot1/scan`), or by a typing
mistake: one letter, two letters swapped, capitals, underscores, or a version as PX4 appends it (`_v1`). The capture
holds every endpoint's announcement.

**Why it matters.** ROS 2 gives no error. The subscriber waits for ever.

**Not reported.** The same topic of two robots (`/robot1/scan` and `/robot2/scan`), names that differ in another number,
and a node that subscribes to one of the names and publishes the other. `no-publisher` names such topics.

**Severity.** Warning.

**Fix.** Remap one name to the other, or launch both nodes in one namespace. A name that starts with `/` in a node's
source ignores the node's namespace.
"""

from collections.abc import Iterator
from shlex import quote

from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import Break
from ..base import Problem, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    return map(_problem, breaks)


def _problem(at: Break) -> Problem:
    writers, readers = ([each for each in side if isinstance(each, Endpoint)] for side in (at.senders, at.receivers))
    wanted, offered = readers[0].topic_name, writers[0].topic_name
    offers = listed(f"{writer.owner} publishes {writer.topic_name}" for writer in writers)
    message = f"{listed(reader.owner for reader in readers)} subscribes to {wanted}, which nobody publishes."
    message += f" {offers}, of the same type, and nobody subscribes to that."
    remapping = quote(f"{offered}:={wanted}")
    fix = f"If they are meant to meet, remap one name: start the publisher with `--ros-args -r {remapping}`."
    return Problem("warning", [*readers, *writers], at.evidence, message, fix, breaks=[at])


RULE = Symptom("topic-name-mismatch", __doc__, describe, ("misnamed",))
