"""`read_samples`: what `rtpslens echo` prints, as records."""

from collections.abc import Iterator

from ..api import MessagePaths, Names, paths_of, port_mapping_of, several, sources_of
from ..capture import Input
from ..common.selection import Selection
from ..common.time_span import time_span
from ..echo.lines import Sample, sample_records
from ..echo.samples import decoded_samples
from ..packets import Reader, optional_filter
from ..packets.fields.members import check_members
from ..packets.fields.payloads import NEEDS
from ..packets.filter.selected import Selected
from ..report.narrow import unknown_names
from ..wire import PortMapping
from .problems import warn_of


def read_samples(
    *captures: Input,
    topic: Names = None,
    node: Names = None,
    msg_path: MessagePaths = None,
    display_filter: str | None = None,
    start: float | None = None,
    end: float | None = None,
    port_mapping: PortMapping | str | None = None,
) -> Iterator[Sample]:
    """Yield each sample once, decoded, however many readers or resends there were. Captures are as for `analyze`."""
    choose, selection = optional_filter(display_filter), Selection(several(topic), several(node))
    reader = Reader(
        sources_of(captures),
        needs={*NEEDS, *(choose.needs if choose else ())},
        span=time_span(start, end),
        mapping=port_mapping_of(port_mapping),
        msg_paths=paths_of(msg_path),
    )

    def samples() -> Iterator[Sample]:
        context, count = reader.context, 0
        for entries in decoded_samples(reader.matching(None), Selected(selection, context).wants, choose, False):
            count += len(entries)
            yield from sample_records(entries, context)
        warn_of(reader.problems())
        check_members(context)
        if selection and not count:
            warn_of(unknown_names(reader.analysis.report(), selection.topics, selection.nodes))

    return samples()
