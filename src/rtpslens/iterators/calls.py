"""`read_calls`: what `rtpslens calls` prints, as records."""

from collections.abc import Iterator

from ..api import Analysis, MessagePaths, Names, paths_of, port_mapping_of, several, sources_of
from ..capture import Input
from ..common.selection import Selection
from ..common.time_span import time_span
from ..payload.library import TypeLibrary
from ..report.call_listing import CallKeeper, CallWithValues
from ..report.narrow import unknown_names
from ..wire import PortMapping
from .problems import warn_of


def read_calls(
    *captures: Input,
    topic: Names = None,
    node: Names = None,
    msg_path: MessagePaths = None,
    values: bool = False,
    start: float | None = None,
    end: float | None = None,
    port_mapping: PortMapping | str | None = None,
) -> Iterator[CallWithValues]:
    """Yield each service call and each goal of an action, in the order in which they started.

    `topic` names a service or an action. With `values` or `msg_path`, each has its decoded `request` and `reply`.
    """
    selection, paths = Selection(several(topic), several(node)), paths_of(msg_path)
    keeper = CallKeeper(selection, TypeLibrary(paths) if values or paths else None)
    analysis = Analysis(
        sources_of(captures), port_mapping_of(port_mapping), prepare=keeper.prepare, span=time_span(start, end)
    )

    def calls() -> Iterator[CallWithValues]:
        listing = keeper.listing(analysis.run().system())
        yield from listing.records()
        warn_of([*listing.notes(), *analysis.timeline.problems()])
        if selection and not listing.calls:
            warn_of(unknown_names(analysis.report(), selection.topics, selection.nodes))

    return calls()
