"""Finds the static transforms that a late reader never gets, since later messages replaced them in the history."""

from ...common.wording import counted, listed
from ..basics.participants import Endpoint, Evidence
from ..breaks.base import announcements
from ..delivery.deliveries import Delivery
from ..observations import Observations
from .path import Path


def judge(system: Observations, path: Path, delivery: Delivery) -> None:
    """tf2's broadcaster repeats all its transforms in each message, so the last one alone is enough."""
    writer, reader, state, first = path.writer, path.reader, path.writer.writer_state, delivery.first_data
    if not (state and first and state.available > 1 and (writer.topic or "").endswith("/tf_static")):
        return
    numbers = [to.sent.spans()[0][0] for to in delivery.destinations if to.sent]
    if reader.qos is None or reader.qos.durability == "volatile" or min(numbers, default=1) == 1:
        return
    edges = [edge for edge in system.ros.transforms if edge.writer is writer]
    if not edges:
        return
    newest = max(edge.last for edge in edges)
    kept = {edge.child for edge in edges if edge.last == newest or edge.last >= first}
    keeps_one = state.available == state.offered
    gone = [edge for edge in edges if keeps_one and edge.child not in kept]
    text = f"The writer wrote {counted(state.offered, 'message')} and keeps {state.offered - state.available + 1}."
    evidence = [Evidence(first.frame, f"the reader's first sample has the number {min(numbers)}")]
    evidence += announcements([reader])
    if gone:
        text += f" The reader never got the transform to {listed(edge.child for edge in gone)}."
        evidence.append(Evidence(gone[0].last.frame, "a transform that a later message replaced"))
        path.add_break("replaced", "degraded", text, first.time, None, evidence)
    elif len(edges) < state.offered and state.complete.count < state.offered:
        text += f" The reader got {counted(len(edges), 'transform')}."
        doubt = "the capture lacks the earlier messages, which may have held the same transforms"
        path.add_break("replaced", "degraded", text, first.time, None, evidence, doubt)


def holds_newest(system: Observations, writer: Endpoint, has_edges: bool) -> bool:
    """Whether the capture holds a static broadcaster's newest message, or shows that it has written none."""
    if (state := writer.writer_state) is None:
        return has_edges  # it has sent only to `--ask`, which takes all that it keeps
    newest = max(state.offered, state.seen.end - 1, *(proxy.base - 1 for proxy in system.proxies[state]))
    return newest < 1 or (has_edges and state.complete.has(newest))
