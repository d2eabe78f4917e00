"""A plain DDS program gives a topic a name that ROS 2 lists and then refuses to use.

**On the wire.** A topic's name starts with `rt/`, and what follows breaks the rules of ROS 2 for names: it has two
slashes in a row, a slash at its end, a part that starts with a digit, or a character other than a letter, a digit or
an underscore. The topic has only writers or only readers, and its domain has a ROS 2 process.

**Why it matters.** DDS accepts the name, so `ros2 topic list` shows it. But a node that tries to subscribe or to
publish gets an error about an invalid topic name, and never announces its endpoint.

**Not reported.** A topic that has both writers and readers. A name that a ROS 2 process itself has announced.

**Severity.** Info, since packets cannot show whether a node wants the topic.

**Fix.** Change the name in the plain program. Remapping does not help, since ROS 2 refuses the name there too.
"""

import re
from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import announcements
from ..base import Check, Problem

#: Each flaw of a name, with its words and its fix.
FLAWS = {
    "//": ("two slashes in a row", "Look for an empty part, such as a namespace that is not set"),
    "/$": ("a slash at the end", "Remove the last slash"),
    "/[0-9]": ("a part that starts with a digit", "Start each part with a letter"),
    "[^A-Za-z0-9_/]": ("a character that is no letter, digit or underscore", "Replace that character"),
}


def check(system: System) -> Iterator[Problem]:
    flaws = {
        endpoint: flaw
        for name, (writers, readers) in system.topics.items()
        if name.startswith("rt/") and not (writers and readers) and (flaw := _flaw_of(name))
        for endpoint in (*writers, *readers)
        if not endpoint.participant.is_ros
    }
    domains = {participant.domain for participant in system.participants if participant.is_ros}
    unusable = (endpoint for endpoint in flaws if endpoint.participant.domain in domains)
    for alike in grouped(unusable, lambda endpoint: (endpoint.participant, flaws[endpoint])):
        yield _problem(alike, *FLAWS[flaws[alike[0]]])


def _flaw_of(name: str) -> str | None:
    return next((flaw for flaw in FLAWS if re.search(flaw, name)), None)


def _problem(endpoints: list[Endpoint], flaw: str, cure: str) -> Problem:
    owner = endpoints[0].owner
    names = listed(dict.fromkeys(endpoint.topic_name or "" for endpoint in endpoints))
    message = f"No ROS 2 node can use {names} of {owner}: ROS 2 refuses a name with {flaw}."
    return Problem("info", endpoints, announcements(endpoints[:3]), message, f"Change the name in {owner}. {cure}.")


RULE = Check("ros-name-invalid", __doc__, check)
