"""The way from a writer to a reader stops at one stage, and no other rule knows why.

**On the wire.** One of a path's stages is refuted: the participants do not reach each other, an endpoint's announcement
is never acknowledged, the writer sends the reader nothing, a steady flow ceases, or the reader does not take what is
sent. The details say what is in order, and so is not the cause.

**Why it matters.** That reader gets no data, whatever the reason.

**Not reported.** A path whose writer, reader or participants another finding names; a path that only loses or delays
samples; a stage that the capture cannot see.

**Severity.** Warning. Info for a steady flow that ceased.

**Fix.** It depends on the stage. Most often: capture on both hosts at once, and give both files to `analyze`.
"""

from collections.abc import Hashable, Iterator

from ...common.wording import counted, listed
from ...model import System
from ...model.paths.path import Path, Stage
from ..base import Problem, Severity, grouped
from ..explanations import Explanations, ruled_out

_BOTH_ENDS = "Capture on both hosts at once and give both files to `rtpslens analyze`, to see where packets vanish."
_NEXT: dict[Stage, str] = {
    "announce": "Find out whether that process still runs, and whether its host is still on the network.",
    "reach": f"Check that each host can reach the other's announced addresses and ports. {_BOTH_ENDS}",
    "endpoints": f"Look in the log of the side that does not acknowledge for a refused announcement. {_BOTH_ENDS}",
    "match": "Compare the two announcements with `rtpslens packets -V`, and read both programs' logs.",
    "send": "Look at the writer's side: its matched readers, its log, and whether it still calls write.",
    "receive": f"Look in the reader's log, and at its host's firewall and drop counters (`nstat`). {_BOTH_ENDS}",
}


def check(system: System, found: list[tuple[str, Problem]]) -> Iterator[Problem]:
    explanations = Explanations(found)

    def place(path: Path) -> Hashable:
        """Unexplained paths that stop in the same way between the same hosts make one finding."""
        at = path.worst
        if at is None or at.harm == "degraded" or at.doubt:
            return None
        if explanations.of([*path.writers, *path.readers], notes=at.harm == "stopped" or at.stage == "match"):
            return None
        hosts = [system.host_of.get(side.participant) for side in (path.writer, path.reader)]
        return *hosts, at.stage, at.harm

    for group in grouped(system.paths.all, place):
        path, at = group[0], group[0].worst
        assert at
        message = f"{path.writer.topic_name or 'A topic'} stops between {path.writer.owner} and {path.reader.owner}"
        message += f" at {system.seconds(at.start):.1f} s. {at.text} The capture does not show why."
        details = ruled_out(system, path, at.stage, at.start)
        if others := [other.writer.topic_name or other.writer.label for other in group[1:]]:
            details.append(f"The same goes for {counted(len(others), 'other path')}, of {listed(others)}.")
        subjects = [endpoint for path in group for endpoint in (*path.writers, *path.readers)]
        severity: Severity = "info" if at.harm == "stopped" else "warning"
        yield Problem(severity, subjects, at.evidence, message, _NEXT[at.stage], details, at.start, at.end)
