"""Packets leave one host's capture, and never reach the other's.

**On the wire.** Two captures ran at the same time in different places. One holds a writer's samples for a reader, and
from some time on the other holds none of them. Or one holds a participant's announcements, and the other, which was
made beside a participant of that domain, holds nothing of it at all.

**Why it matters.** Both programs and the receiver's own firewall are ruled out: a capture sees packets before that
firewall does. Something between the two capture points drops them.

**Not reported.** Packets from while only one capture ran, or that the other's kernel may have dropped; a reliable
reader that has the samples all the same; a capture that sees only one direction. Scattered losses are
`sample-loss`.

**Severity.** Error for samples. Warning for announcements, since captures that share no packet are taken to have run
at the same time only by their clocks.

**Fix.** Look at the switches, access points, routers and tunnels between the hosts, and capture halfway to narrow it.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import System
from ...model.delivery.transit import Transit
from ..base import Problem, grouped, labels_of
from ..explanations import ruled_out

_FIX = (
    "Something between the two capture points drops them: look at the switches, access points, routers and tunnels on"
    " the way, and at their filters. A capture from halfway narrows it down."
)


def _where(system: System, transit: Transit) -> str:
    since = system.seconds(transit.start)
    return f"left {transit.upstream} from {since:.1f} s on, and never reached {transit.downstream}."


def check(system: System) -> Iterator[Problem]:
    stopped = {path: path.transit for path in system.paths.all if path.transit and path.transit.end is None}
    for paths in grouped(stopped, lambda path: (stopped[path].upstream, stopped[path].downstream, stopped[path].doubt)):
        path = min(paths, key=lambda path: stopped[path].start)
        transit = stopped[path]
        message = f"The samples of {listed(path.writer.topic_name or path.writer.label for path in paths)}"
        message += f" for {listed(path.reader.owner for path in paths)} {_where(system, transit)}"
        subjects = [endpoint for path in paths for endpoint in (path.writer, path.reader)]
        details = ruled_out(system, path, "receive", transit.start)
        yield Problem(
            "error", subjects, transit.evidence, message, _FIX, details, transit.start, None, subjects, is_symptom=True
        ).unless(transit.doubt)
    unheard = {sender: (listener, transit) for sender, listener, transit in system.transits.of_announcements()}
    for senders in grouped(unheard, system.host_of.get):
        listener, transit = unheard[senders[0]]
        message = f"The announcements of {labels_of(senders)} {_where(system, transit)}"
        message += f" So {listener.label} on {system.place_of(listener)} never heard of it."
        details = ["The two captures are taken to have run at the same time, as their clocks say."]
        strangers = [*senders, listener]  # as culprits, they make the other direction an effect
        yield Problem(
            "warning",
            strangers,
            transit.evidence,
            message,
            _FIX,
            details,
            transit.start,
            None,
            strangers,
            is_symptom=True,
        ).unless(transit.doubt)
